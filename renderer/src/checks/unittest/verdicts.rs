//! What each assertion asks of the documents that it is given.

use std::cell::RefCell;
use std::cmp::Ordering;

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use chartproof_gocompat::regexp::Regexp;
use chartproof_gocompat::utf8;
use chartproof_gocompat::yaml::v3::{Content, Resolved, Value};

use super::Mismatch;
use super::assertion::Assertion;
use super::path::{Path, is_match};
use super::render::RAW;
use super::snapshot::Taker;

type Judged<T = ()> = Result<T, Box<Mismatch>>;

/// What an assertion looks at. Where there is nothing to look at, the first two hold only if negated.
#[derive(Clone, Copy)]
pub(super) enum Check {
    /// Each value at its `path`, in each document.
    Field(fn(&Case<'_>, &Value) -> Judged),
    Document(fn(&Case<'_>, &Value) -> Judged),
    /// A template's documents together.
    Template(fn(&Case<'_>) -> Judged),
}

/// One assertion on one template.
pub(super) struct Case<'a> {
    pub assertion: &'a Assertion,
    /// The selected documents, each with its index.
    pub documents: &'a [(usize, &'a Value)],
    /// How many the template has, selected or not.
    pub document_count: usize,
    /// Helm's words for a failure that belongs to no template.
    pub render_error: Option<&'a str>,
    pub snapshots: &'a RefCell<Taker>,
}

fn problem(message: impl Into<String>) -> Box<Mismatch> {
    Box::new(Mismatch { message: message.into(), ..Mismatch::default() })
}

fn at(mut mismatch: Box<Mismatch>, value: &Value) -> Box<Mismatch> {
    mismatch.place.get_or_insert((value.line, value.column));
    mismatch
}

/// The first mismatch. It looks at all, since each snapshot takes a number.
fn all(verdicts: impl Iterator<Item = Judged>) -> Judged {
    verdicts.reduce(Result::and).unwrap_or(Ok(()))
}

impl Case<'_> {
    pub fn judge(&self) -> Judged {
        match self.assertion.row.check {
            Check::Template(check) => check(self),
            _ if self.documents.is_empty() => self.absent(|| problem("the template printed no document")),
            Check::Document(check) => self.each_document(|document| check(self, document)),
            Check::Field(check) => self.each_document(|document| {
                self.each_field(self.assertion.text("path"), document, |it| check(self, it))
            }),
        }
    }

    fn absent(&self, mismatch: impl FnOnce() -> Box<Mismatch>) -> Judged {
        if self.assertion.is_negated { Ok(()) } else { Err(mismatch()) }
    }

    fn each_document(&self, check: impl Fn(&Value) -> Judged) -> Judged {
        all(self.documents.iter().map(|&(index, document)| {
            check(document).map_err(|mismatch| Box::new(Mismatch { document: Some(index), ..*mismatch }))
        }))
    }

    fn each_field(&self, text: &str, document: &Value, mut check: impl FnMut(&Value) -> Judged) -> Judged {
        let path = Path::parse(text).map_err(problem)?;
        let found = path.find(document).map_err(problem)?;
        if found.is_empty() {
            return self.absent(|| at(problem(format!("`{text}` does not exist")), path.nearest(document)));
        }
        all(found.into_iter().map(|value| check(value).map_err(|mismatch| at(mismatch, value))))
    }

    /// `verb` completes "… should". `shown` gives what was expected, and what was there.
    fn expect(&self, holds: bool, verb: &str, shown: impl FnOnce() -> [String; 2]) -> Judged {
        if holds != self.assertion.is_negated {
            return Ok(());
        }
        let subject = match self.assertion.text("path") {
            "" => "it".into(),
            path => format!("`{path}`"),
        };
        let not = if holds { " not" } else { "" };
        let [expected, actual] = shown().map(|text| Some(text).filter(|text| !text.is_empty()));
        Err(Box::new(Mismatch { expected, actual, ..*problem(format!("{subject} should{not} {verb}")) }))
    }

    /// As `expect`, for two texts that are best shown as a diff.
    fn expect_same(&self, holds: bool, verb: &str, shown: impl FnOnce() -> [String; 2]) -> Judged {
        self.expect(holds, verb, shown)
            .map_err(|mismatch| Box::new(Mismatch { is_diff: !holds, ..*mismatch }))
    }

    /// The mismatch of a value that the assertion makes no sense for, negated or not.
    fn unfit(&self, wanted: &str, value: &Value) -> Box<Mismatch> {
        let message = format!("`{}` is not {wanted}", self.assertion.text("path"));
        Box::new(Mismatch { actual: Some(value.to_yaml()), ..*problem(message) })
    }

    fn decoded(&self, text: &str, value: &Value) -> Judged<String> {
        if !self.assertion.flag("decodeBase64") {
            return Ok(text.into());
        }
        let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
        let bytes =
            GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(text.replace(['\r', '\n'], ""));
        bytes.map(|bytes| utf8::lossy(&bytes).into_owned()).map_err(|_| self.unfit("Base64", value))
    }

    fn expect_match(&self, text: &str) -> Judged {
        let pattern = self.assertion.text("pattern");
        self.expect(is_match(&compiled(pattern)?, text), "match the pattern", || {
            [pattern.into(), text.into()]
        })
    }

    fn expect_text(&self, document: &Value, key: &str) -> Judged {
        let expected = self.assertion.text("of");
        let actual = document.get(key);
        let shown = || [expected.into(), actual.map_or("nothing", Value::name).into()];
        self.expect_same(actual.and_then(Value::as_str) == Some(expected), &format!("have this {key}"), shown)
            .map_err(|mismatch| at(mismatch, actual.unwrap_or(document)))
    }
}

fn compiled(pattern: &str) -> Judged<Regexp> {
    if pattern.is_empty() {
        return Err(problem("the assertion needs a `pattern`"));
    }
    Regexp::new(pattern.as_bytes())
        .map_err(|cause| problem(format!("the pattern `{pattern}` is not valid: {cause}")))
}

/// A printed text as it is compared: without empty lines at its start, or spaces at the end of a line.
fn tidied(text: &str) -> String {
    let mut tidy = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        match line.strip_suffix(" \n").or(line.strip_suffix(" \r\n")) {
            Some(line) => tidy.extend([line.trim_end_matches(' '), "\n"]),
            None => tidy += line,
        }
    }
    tidy.trim_start_matches('\n').into()
}

/// What a `.txt` template printed. Go prints `<nil>` for any other.
fn raw(document: &Value) -> String {
    tidied(document.get(RAW).and_then(Value::text).unwrap_or("<nil>"))
}

/// A key that `map` lacks counts as null.
fn has_entries(map: &Value, wanted: &Value) -> Option<bool> {
    let mut wanted = map.as_map().and(wanted.as_map())?.iter();
    Some(wanted.all(|(key, value)| map.get(key.name()).map_or(value.is_null(), |own| own == value)))
}

pub(super) fn equal(case: &Case<'_>, value: &Value) -> Judged {
    let text = value.as_str().map(|text| case.decoded(text, value)).transpose()?;
    let text = text.map(|text| Value::string(&tidied(&text)));
    let expected = case.assertion.value("value");
    let actual = text.as_ref().unwrap_or(value);
    case.expect_same(expected == *actual, "equal the value", || {
        let shown = [expected.to_yaml(), actual.to_yaml()];
        // `1.0` is written as `1`, and a string without the line breaks that it starts with.
        let looks_equal = shown[0] == shown[1] && expected != *actual;
        let exact = |value: &Value| format!("{} {:?}", value.go_type(), value.to_data());
        if looks_equal { [exact(&expected), exact(actual)] } else { shown }
    })
}

pub(super) fn equal_raw(case: &Case<'_>, document: &Value) -> Judged {
    let expected = case.assertion.text("value");
    let actual = raw(document);
    case.expect_same(expected == actual, "equal the text", || [expected.into(), actual.clone()])
}

pub(super) fn exists(case: &Case<'_>, document: &Value) -> Judged {
    let path = case.assertion.text("path");
    case.each_field(path, document, |value| case.expect(true, "exist", || [String::new(), value.to_yaml()]))
}

pub(super) fn empty(case: &Case<'_>, value: &Value) -> Judged {
    let is_empty = match &value.content {
        Content::Scalar(_, Resolved::Null | Resolved::Bool(false)) => true,
        Content::Scalar(text, _) => text.is_empty() || value.as_number() == Some(0.0),
        Content::List(items) => items.is_empty(),
        Content::Map(entries) => entries.is_empty(),
    };
    case.expect(is_empty, "be null or empty", || [String::new(), value.to_yaml()])
}

pub(super) fn at_least(case: &Case<'_>, value: &Value) -> Judged {
    // Negated, it holds in helm-unittest whatever the order, and that program's own examples rely on this.
    let holds = if case.assertion.is_negated { |_| false } else { Ordering::is_ge };
    ordered(case, value, holds, "be at least the value")
}

pub(super) fn at_most(case: &Case<'_>, value: &Value) -> Judged {
    ordered(case, value, Ordering::is_le, "be at most the value")
}

fn ordered(case: &Case<'_>, value: &Value, holds: fn(Ordering) -> bool, verb: &str) -> Judged {
    let bound = case.assertion.value("value");
    let order = match (value.meaning(), bound.meaning()) {
        (Some(Resolved::Int(left)), Some(Resolved::Int(right))) => left.cmp(right),
        (Some(Resolved::Float(left)), Some(Resolved::Float(right))) => left.total_cmp(right),
        (Some(Resolved::Str), Some(Resolved::Str)) => value.name().cmp(bound.name()),
        _ => return Err(case.unfit("a number or a string of the same type as `value`", value)),
    };
    case.expect(holds(order), verb, || [bound.to_yaml(), value.to_yaml()])
}

pub(super) fn matching(case: &Case<'_>, value: &Value) -> Judged {
    case.expect_match(&case.decoded(value.as_str().ok_or_else(|| case.unfit("a string", value))?, value)?)
}

pub(super) fn matching_raw(case: &Case<'_>, document: &Value) -> Judged {
    case.expect_match(&raw(document))
}

pub(super) fn containing(case: &Case<'_>, value: &Value) -> Judged {
    let items = value.as_list().ok_or_else(|| case.unfit("a list", value))?;
    let content = case.assertion.value("content");
    let takes_part = case.assertion.flag("any");
    let is_it =
        |item: &&Value| has_entries(item, &content).filter(|_| takes_part).unwrap_or(**item == content);
    let found = items.iter().filter(is_it).count();
    let wanted = case.assertion.count();
    let verb = match wanted {
        Some(wanted) => format!("contain the item {wanted} times, and has it {found} times"),
        None => "contain the item".into(),
    };
    case.expect(found > 0 && wanted.is_none_or(|wanted| wanted == found), &verb, || {
        [Value::of(Content::List(vec![content.clone()])).to_yaml(), value.to_yaml()]
    })
}

pub(super) fn superset(case: &Case<'_>, value: &Value) -> Judged {
    let content = case.assertion.value("content");
    content.as_map().ok_or_else(|| problem("the assertion's `content` must be a map"))?;
    let holds = has_entries(value, &content).ok_or_else(|| case.unfit("a map", value))?;
    case.expect(holds, "have these entries", || [content.to_yaml(), value.to_yaml()])
}

pub(super) fn of_type(case: &Case<'_>, value: &Value) -> Judged {
    let expected = case.assertion.text("type");
    let actual = value.go_type();
    let shown = || [expected, actual].map(|name| if name.is_empty() { "null" } else { name }.into());
    case.expect_same(expected == actual, "be of the type", shown)
}

pub(super) fn of_length(case: &Case<'_>, document: &Value) -> Judged {
    let assertion = case.assertion;
    let count = case.assertion.count();
    let paths: Vec<&str> = match (assertion.text("path"), assertion.get("paths").and_then(Value::as_list)) {
        ("", Some(paths @ [_, ..])) => paths.iter().map(Value::name).collect(),
        (path, None | Some([])) if !path.is_empty() && count.is_some() => vec![path],
        _ => return Err(problem("the assertion needs `path` and `count`, or `paths`")),
    };
    let mut lengths = Vec::new();
    for path in &paths {
        let mut length = 0;
        case.each_field(path, document, |value| {
            length = value.as_list().map_or(0, <[Value]>::len);
            let Some(count) = count else {
                return value.as_list().map(drop).ok_or_else(|| problem(format!("`{path}` is not a list")));
            };
            case.expect_same(length == count, "have this many items", || {
                [count.to_string(), length.to_string()]
            })
        })?;
        lengths.push(length);
    }
    all(lengths[1..].iter().map(|length| {
        let shown =
            || paths.iter().zip(&lengths).map(|(path, length)| format!("{path}: {length}\n")).collect();
        case.expect(*length == lengths[0], "have lists of one length", || [String::new(), shown()])
    }))
}

pub(super) fn of_kind(case: &Case<'_>, document: &Value) -> Judged {
    case.expect_text(document, "kind")
}

pub(super) fn of_api_version(case: &Case<'_>, document: &Value) -> Judged {
    case.expect_text(document, "apiVersion")
}

pub(super) fn of_document_count(case: &Case<'_>) -> Judged {
    let actual = if case.assertion.flag("filterAware") { case.documents.len() } else { case.document_count };
    let expected = case.assertion.count().unwrap_or(0);
    case.expect_same(expected == actual, "have this many documents", || {
        [expected.to_string(), actual.to_string()]
    })
}

pub(super) fn with_document(case: &Case<'_>) -> Judged {
    const KEYS: [&str; 4] = ["apiVersion", "kind", "name", "namespace"];
    fn identity(document: &Value) -> [Option<&str>; 4] {
        let metadata = document.get("metadata");
        let [api_version, kind, name, namespace] = KEYS;
        let within = |key| metadata.and_then(|metadata| metadata.get(key));
        [document.get(api_version), document.get(kind), within(name), within(namespace)]
            .map(|it| it?.as_str())
    }
    let wanted = KEYS.map(|key| case.assertion.text(key));
    // A document without a kind is of any kind, and an assertion without a name takes any name.
    let is_it = |&(_, document): &(usize, &Value)| {
        let own = identity(document);
        (0..2).all(|at| own[at].is_none_or(|own| own == wanted[at]))
            && (2..4).all(|at| wanted[at].is_empty() || own[at] == Some(wanted[at]))
    };
    let (holds, verb) = if case.assertion.flag("any") {
        (case.documents.iter().any(is_it), "have such a document")
    } else {
        (!case.documents.is_empty() && case.documents.iter().all(is_it), "have only such documents")
    };
    case.expect(holds, verb, || {
        let line = |parts: [&str; 4]| parts.join(" ").trim_end().to_owned() + "\n";
        let actual = case.documents.iter().map(|(_, it)| line(identity(it).map(Option::unwrap_or_default)));
        [line(wanted), actual.collect()]
    })
}

pub(super) fn failed(case: &Case<'_>) -> Judged {
    let message = case.assertion.text("errorMessage");
    let pattern = case.assertion.text("errorPattern");
    if !message.is_empty() && !pattern.is_empty() {
        return Err(problem("the assertion takes `errorMessage` or `errorPattern`, not both"));
    }
    // The render is known to have succeeded if that is what the assertion needs.
    if !case.assertion.needs_failure() {
        return case.absent(|| problem("the render should fail"));
    }
    let own = case.documents.first().map(|(_, document)| document.get(RAW).map_or("", Value::name));
    let Some(actual) = case.render_error.or(own) else {
        return case.absent(|| problem("the render failed, but in another template"));
    };
    if !pattern.is_empty() {
        let holds =
            actual.contains(pattern) || compiled(pattern).is_ok_and(|pattern| is_match(&pattern, actual));
        return case.expect(holds, "fail with a message that matches", || [pattern.into(), actual.into()]);
    }
    if !message.is_empty() {
        return case
            .expect_same(actual == message, "fail with the message", || [message.into(), actual.into()]);
    }
    Ok(())
}

pub(super) fn like_snapshot(case: &Case<'_>) -> Judged {
    let path = case.assertion.text("path");
    snapshots(case, |document| case.each_field(path, document, |value| snapshot(case, value)))
}

pub(super) fn like_raw_snapshot(case: &Case<'_>) -> Judged {
    snapshots(case, |document| snapshot(case, &Value::string(&raw(document))))
}

/// A template that prints nothing has no snapshot to differ from.
fn snapshots(case: &Case<'_>, check: impl Fn(&Value) -> Judged) -> Judged {
    if case.documents.is_empty() && case.assertion.is_negated {
        return Err(problem("the template printed no document"));
    }
    case.each_document(check)
}

fn snapshot(case: &Case<'_>, value: &Value) -> Judged {
    let pattern =
        |key| Some(case.assertion.get(key)?.get("pattern")?.name().trim()).filter(|it| !it.is_empty());
    let patterns = [(pattern("matchRegex"), true), (pattern("notMatchRegex"), false)];
    let actual = value.to_yaml();
    let mut taker = case.snapshots.borrow_mut();
    // With a pattern, the snapshot is stored but not compared.
    let is_compared = patterns.iter().all(|(pattern, _)| pattern.is_none());
    let (number, other) = taker.take(&actual, is_compared);
    if is_compared {
        let shown = || [other.clone().unwrap_or_default(), actual.clone()];
        return case.expect_same(other.is_none(), &format!("equal snapshot {number}"), shown);
    }
    let mut holds = true;
    let mut expected = String::new();
    for (pattern, is_wanted) in
        patterns.into_iter().filter_map(|(pattern, is_wanted)| Some((pattern?, is_wanted)))
    {
        holds &= is_match(&compiled(pattern)?, &actual) == is_wanted;
        expected += &format!("{} {pattern}\n", if is_wanted { "with" } else { "without" });
    }
    case.expect(holds, "fit the patterns", || [expected, actual.clone()])
}
