//! The fields in which two objects differ.

use chartproof_gocompat::{Data, Map, Step, Text};
use foldhash::HashMap;
use similar::DiffOp;

use crate::report::FieldPath;
use crate::server::lists::{MERGE_KEYS, edits, heeds_order, names};

/// One field that differs, with nothing masked.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Difference {
    /// The field in the actual object.
    pub path: FieldPath,
    /// The field in the expected object. An insertion before it makes the two differ.
    pub expected_path: FieldPath,
    pub expected: Option<Data>,
    pub actual: Option<Data>,
}

/// Compares two objects. As in Kubernetes, a null field is an absent one.
pub(crate) fn differences(expected: &Data, actual: &Data) -> Vec<Difference> {
    let mut walk = Walk::default();
    walk.values(Some(expected), Some(actual));
    walk.found
}

/// Compares data that Kubernetes does not read, in which a null, an empty map and any order may count.
pub(super) fn exact_differences(expected: &Data, actual: &Data) -> Vec<Difference> {
    let mut walk = Walk { is_exact: true, ..Walk::default() };
    walk.values(Some(expected), Some(actual));
    walk.found
}

#[derive(Default)]
struct Walk {
    is_exact: bool,
    path: Vec<Step>,
    expected_path: Vec<Step>,
    found: Vec<Difference>,
}

impl Walk {
    fn values(&mut self, expected: Option<&Data>, actual: Option<&Data>) {
        let expected = expected.filter(|data| self.is_exact || !data.is_null());
        let actual = actual.filter(|data| self.is_exact || !data.is_null());
        match (expected, actual) {
            _ if expected == actual => {}
            (Some(Data::Map(expected)), Some(Data::Map(actual))) => self.maps(expected, actual),
            // Naming each entry lets an ignore rule for one label hold where it is the only label.
            (Some(Data::Map(map)), None) if !self.is_exact && self.is_table() => self.maps(map, &Map::new()),
            (None, Some(Data::Map(map))) if !self.is_exact && self.is_table() => self.maps(&Map::new(), map),
            (Some(Data::List(expected)), Some(Data::List(actual))) => self.lists(expected, actual),
            (Some(Data::Int(whole)), Some(Data::Float(float)))
            | (Some(Data::Float(float)), Some(Data::Int(whole)))
                if *whole as f64 == *float => {}
            _ => self.record(expected.cloned(), actual.cloned()),
        }
    }

    fn field(&self) -> &str {
        if let Some(Step::Key(key)) = self.path.last() { key } else { "" }
    }

    /// Whether the field is a map of strings, of which an empty one is as good as none.
    fn is_table(&self) -> bool {
        matches!(self.field(), "labels" | "annotations")
            || (self.path.len() == 1 && matches!(self.field(), "data" | "stringData" | "binaryData"))
    }

    fn record(&mut self, expected: Option<Data>, actual: Option<Data>) {
        let path = FieldPath(self.path.clone());
        let expected_path = FieldPath(self.expected_path.clone());
        self.found.push(Difference { path, expected_path, expected, actual });
    }

    fn below(&mut self, steps: (Step, Step), expected: Option<&Data>, actual: Option<&Data>) {
        self.expected_path.push(steps.0);
        self.path.push(steps.1);
        self.values(expected, actual);
        self.expected_path.pop();
        self.path.pop();
    }

    fn maps(&mut self, expected: &Map, actual: &Map) {
        let mut keys: Vec<&Text> = expected.iter().chain(actual.iter()).map(|(key, _)| key).collect();
        keys.sort();
        keys.dedup();
        for key in keys {
            let step = Step::Key(key.clone());
            self.below((step.clone(), step), expected.get(key), actual.get(key));
        }
    }

    fn lists(&mut self, expected: &[Data], actual: &[Data]) {
        let keyed =
            MERGE_KEYS.iter().find_map(|&key| Some((key, names(expected, key)?, names(actual, key)?)));
        let Some((key, expected_names, actual_names)) = keyed else {
            return self.sequences(expected, actual);
        };
        let expected_items: HashMap<&Text, &Data> = expected_names.iter().zip(expected).collect();
        let actual_items: HashMap<&Text, &Data> = actual_names.iter().zip(actual).collect();
        let added = actual_names.iter().filter(|name| !expected_items.contains_key(name));
        for name in expected_names.iter().chain(added) {
            let step = Step::Item { key: key.into(), value: name.clone() };
            let expected = expected_items.get(name).copied();
            let actual = actual_items.get(name).copied();
            self.below((step.clone(), step), expected, actual);
        }

        let expected_order = expected_names.iter().filter(|name| actual_items.contains_key(name));
        let actual_order = actual_names.iter().filter(|name| expected_items.contains_key(name));
        if !expected_order.eq(actual_order) && (self.is_exact || heeds_order(self.field(), actual)) {
            let order =
                |names: &[Text]| Some(names.iter().cloned().map(Data::Str).collect::<Vec<_>>().into());
            self.record(order(&expected_names), order(&actual_names));
        }
    }

    /// Aligns lists without a merge key, so that one inserted argument is one difference.
    fn sequences(&mut self, expected: &[Data], actual: &[Data]) {
        let texts = |items: &[Data]| -> Vec<String> {
            items.iter().map(|item| serde_json::to_string(item).unwrap_or_default()).collect()
        };
        let old = texts(expected);
        let new = texts(actual);
        let (old, new): (Vec<&str>, Vec<&str>) =
            (old.iter().map(String::as_str).collect(), new.iter().map(String::as_str).collect());
        for edit in edits(&old, &new).iter().filter(|edit| !matches!(edit, DiffOp::Equal { .. })) {
            let old = edit.old_range();
            let new = edit.new_range();
            for offset in 0..old.len().max(new.len()) {
                let from = old.start + offset;
                let to = new.start + offset;
                let was = old.contains(&from).then(|| &expected[from]);
                let is = new.contains(&to).then(|| &actual[to]);
                self.below((Step::Index(from), Step::Index(if is.is_some() { to } else { from })), was, is);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(expected: &str, actual: &str) -> Vec<String> {
        let read = |text: &str| serde_json::from_str::<Data>(text).unwrap();
        let show = |data: Option<Data>| data.map_or("-".into(), |data| serde_json::to_string(&data).unwrap());
        let found = differences(&read(expected), &read(actual));
        found
            .into_iter()
            .map(|it| format!("{}: {} > {}", it.path, show(it.expected), show(it.actual)))
            .collect()
    }

    #[test]
    fn an_inserted_variable_is_one_difference() {
        let found = shown(
            r#"{"env": [{"name": "A"}, {"name": "C"}]}"#,
            r#"{"env": [{"name": "A"}, {"name": "B"}, {"name": "C"}]}"#,
        );
        assert_eq!(found, [r#"env[name=B]: - > {"name":"B"}"#]);
    }

    #[test]
    fn a_repeated_name_is_no_merge_key() {
        let found = shown(
            r#"{"volumeMounts": [{"name": "a", "mountPath": "/x"}, {"name": "a", "mountPath": "/y"}]}"#,
            r#"{"volumeMounts": [{"name": "a", "mountPath": "/y", "readOnly": true}, {"name": "a", "mountPath": "/x"}]}"#,
        );
        assert_eq!(found, ["volumeMounts[mountPath=/y].readOnly: - > true"]);
    }

    #[test]
    fn an_inserted_argument_moves_no_other() {
        let found = shown(r#"{"args": ["a", "b", "c"]}"#, r#"{"args": ["x", "a", "b", "d"]}"#);
        assert_eq!(found, [r#"args[0]: - > "x""#, r#"args[3]: "c" > "d""#]);
    }

    #[test]
    fn order_counts_only_where_kubernetes_heeds_it() {
        let swapped = |field: &str, value: &str| {
            let a = r#"{"name": "a"}"#;
            let b = format!(r#"{{"name": "b", "value": "{value}"}}"#);
            shown(&format!(r#"{{"{field}": [{a}, {b}]}}"#), &format!(r#"{{"{field}": [{b}, {a}]}}"#))
        };
        assert_eq!(swapped("env", "x"), [""; 0]);
        assert_eq!(swapped("env", "$(a)"), [r#"env: ["a","b"] > ["b","a"]"#]);
        assert_eq!(swapped("initContainers", "x"), [r#"initContainers: ["a","b"] > ["b","a"]"#]);
    }

    #[test]
    fn null_is_absent_but_an_empty_map_is_not() {
        assert_eq!(shown(r#"{"a": null, "n": 1, "labels": {}}"#, r#"{"n": 1.0}"#), [""; 0]);
        assert_eq!(shown(r#"{"emptyDir": {}}"#, "{}"), ["emptyDir: {} > -"]);
        assert_eq!(shown("{}", r#"{"labels": {"a.b/c": "d"}}"#), [r#"labels["a.b/c"]: - > "d""#]);
    }
}
