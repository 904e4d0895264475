//! What must be set for a condition of a template to hold.

use chartproof_gocompat::{Data, Step, Text};
use chartproof_template::{ChartScope, Condition, Form, KeyId};

use super::reach::Reach;

/// What one value must be like.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Want {
    Set,
    Empty,
    Equal(Data),
    Other(Data),
    /// Of this kind, as `kindIs` names it.
    Kind(Text),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Need {
    pub key: KeyId,
    pub want: Want,
    /// Whether the values are like that already.
    pub is_met: bool,
}

/// One way to make a condition hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    /// The outermost comes first.
    pub values: Vec<Need>,
    /// The APIs that the cluster must serve.
    pub apis: Vec<Text>,
}

impl Want {
    pub fn is_met_by(&self, value: Option<&Data>) -> bool {
        let form = match self {
            Want::Set | Want::Empty => Form::IsSet(KeyId::ROOT),
            Want::Equal(wanted) | Want::Other(wanted) => Form::Equals(KeyId::ROOT, wanted.clone()),
            Want::Kind(kind) => Form::IsKind(KeyId::ROOT, kind.clone()),
        };
        let holds = Condition::from(form).holds_where(&|_| value);
        holds == Some(!matches!(self, Want::Empty | Want::Other(_)))
    }

    fn excludes(&self, other: &Want) -> bool {
        match (self, other) {
            (Want::Set | Want::Kind(_), Want::Empty) => true,
            (Want::Equal(one), Want::Equal(other)) => one != other,
            (Want::Equal(one), Want::Other(other)) => one == other,
            (Want::Equal(value), Want::Empty) => value.scalar_text().is_some_and(|text| !text.is_empty()),
            (Want::Kind(one), Want::Kind(other)) => one != other,
            _ => false,
        }
    }
}

impl Needs {
    /// Adds what it takes for `condition` to be `truth`, starting from `values`. It fails if that cannot go with the
    /// needs so far.
    pub fn add(&mut self, reach: &Reach, values: &Data, condition: &Condition, truth: bool) -> bool {
        let holds = |condition: &Condition| condition.holds(reach.keys(), values);
        let (key, want) = match (condition.form(), truth) {
            (Form::Unknown, _) | (Form::Serves(_), false) => return true,
            (Form::Serves(api), true) => {
                self.apis.push(api.clone());
                return true;
            }
            (Form::Constant(_), _) => return holds(condition) == Some(truth),
            (Form::Not(inner), _) => return self.add(reach, values, inner, !truth),
            (Form::Both(one, other), true) | (Form::Either(one, other), false) => {
                return self.add(reach, values, one, truth) && self.add(reach, values, other, truth);
            }
            (Form::Both(one, other), false) | (Form::Either(one, other), true) => {
                let is_second_nearer = holds(other) == Some(truth) || matches!(one.form(), Form::Unknown);
                let sides =
                    if is_second_nearer && holds(one) != Some(truth) { [other, one] } else { [one, other] };
                let known = (self.values.len(), self.apis.len());
                for side in sides {
                    if self.add(reach, values, side, truth) {
                        return true;
                    }
                    self.values.truncate(known.0);
                    self.apis.truncate(known.1);
                }
                return false;
            }
            (Form::IsSet(key), true) => (*key, Want::Set),
            (Form::IsSet(key), false) => (*key, Want::Empty),
            (Form::Equals(key, value), true) => (*key, Want::Equal(value.clone())),
            (Form::Equals(key, value), false) => (*key, Want::Other(value.clone())),
            (Form::IsKind(key, kind), true) if &**kind == "invalid" => (*key, Want::Empty),
            (Form::IsKind(key, kind), false) if &**kind == "invalid" => (*key, Want::Set),
            (Form::IsKind(key, kind), true) => (*key, Want::Kind(kind.clone())),
            (Form::IsKind(..), false) => return true,
        };
        if self.values.iter().any(|it| it.key == key && (it.want.excludes(&want) || want.excludes(&it.want)))
        {
            return false;
        }
        self.values.push(Need { key, want, is_met: holds(condition) == Some(truth) });
        true
    }
}

impl Reach {
    /// The switches of the subcharts that hold `path`, and that are off in `values`.
    pub fn subchart_switches(&self, path: &[Step], values: &Data) -> Vec<Vec<Step>> {
        let mut switches = Vec::new();
        let mut scope = &self.scope;
        for (depth, step) in path.iter().enumerate() {
            let is_it = |subchart: &&ChartScope| matches!(step, Step::Key(name) if *name == subchart.name);
            let Some(subchart) = scope.subcharts.iter().find(is_it) else { break };
            let declared = scope.metadata.get("dependencies").and_then(Data::as_list).unwrap_or_default();
            let own =
                declared.iter().find(|it| it.get("name").and_then(Data::as_str) == Some(&subchart.name));
            let field = |name| own.and_then(|it| it.get(name));
            let conditions = field("condition").and_then(Data::as_str).unwrap_or_default().split(',');
            let conditions = conditions.map(|condition| {
                let keys = condition.trim().split('.').map(|key| Step::Key(key.into()));
                path[..depth].iter().cloned().chain(keys).collect()
            });
            let tags =
                field("tags").and_then(Data::as_list).unwrap_or_default().iter().filter_map(Data::as_str);
            let tags = tags.map(|tag| vec![Step::Key("tags".into()), Step::Key(tag.into())]);
            // The first that is true or false decides.
            let decisive = conditions
                .chain(tags)
                .find_map(|path: Vec<Step>| Some((values.follow(&path)?.as_bool()?, path)));
            if let Some((false, switch)) = decisive {
                switches.push(switch);
            }
            scope = subchart;
        }
        switches
    }
}
