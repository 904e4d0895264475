//! A cursor into an object that knows its own path, and the checks that rules are written in.
//!
//! Go cannot tell a missing field from an empty one unless the field is a pointer. So a check passes over a
//! missing field, and `nonempty` and `nonzero` make it pass over `""` and `0` as well.

use std::cell::{Cell, RefCell};
use std::hash::Hash;

use chartproof_gocompat::{Data, Step};
use foldhash::HashSet;

use crate::syntax::Syntax;
use crate::{Apply, Refusal, RefusalKind, Verdict};

/// More than anyone reads, and a bound on the work that a broken object causes.
const MOST_REFUSALS: usize = 100;
const LONGEST_QUOTE: usize = 60;
static MISSING: Data = Data::Null;

#[derive(Clone, Copy)]
enum Hop<'a> {
    Key(&'a str),
    Index(usize),
}

/// Collects what is said of one object.
pub struct Report<'a> {
    minor: u32,
    apply: Apply,
    /// The parent of each field that was visited, and the way from there. A path is built only for a refusal.
    trail: RefCell<Vec<(Option<usize>, Hop<'a>)>>,
    verdict: RefCell<Verdict>,
    malformed: Cell<bool>,
}

impl<'a> Report<'a> {
    pub fn new(minor: u32, apply: Apply) -> Self {
        let (trail, verdict, malformed) = Default::default();
        Report { minor, apply, trail, verdict, malformed }
    }

    pub fn root(&'a self, data: &'a Data) -> Field<'a> {
        Field { data, place: None, report: self }
    }

    /// Takes what has been said so far.
    pub fn verdict(&self) -> Verdict {
        self.verdict.take()
    }

    /// Whether some value has the wrong type.
    pub fn is_malformed(&self) -> bool {
        self.malformed.get()
    }
}

/// A place in an object, which may hold nothing.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub data: &'a Data,
    place: Option<usize>,
    report: &'a Report<'a>,
}

/// Moving and reading.
impl<'a> Field<'a> {
    fn hop(self, hop: Hop<'a>, data: Option<&'a Data>) -> Self {
        let mut trail = self.report.trail.borrow_mut();
        trail.push((self.place, hop));
        Field { data: data.unwrap_or(&MISSING), place: Some(trail.len() - 1), ..self }
    }

    pub fn key(self, key: &'a str) -> Self {
        self.hop(Hop::Key(key), self.data.get(key))
    }

    /// Follows keys that are joined by dots.
    pub fn at(self, keys: &'a str) -> Self {
        keys.split('.').fold(self, Field::key)
    }

    pub fn item(self, index: usize) -> Self {
        self.hop(Hop::Index(index), self.data.as_list().and_then(|items| items.get(index)))
    }

    pub fn items(self) -> impl Iterator<Item = Field<'a>> {
        (0..self.data.as_list().map_or(0, <[Data]>::len)).map(move |index| self.item(index))
    }

    pub fn entries(self) -> impl Iterator<Item = (&'a str, Field<'a>)> {
        let entries = self.data.as_map().into_iter().flat_map(|map| map.iter());
        entries.map(move |(key, value)| (&**key, self.hop(Hop::Key(key), Some(value))))
    }

    /// The same place with another value.
    pub fn holding(self, data: &'a Data) -> Self {
        Field { data, ..self }
    }

    pub fn is_set(self) -> bool {
        !self.data.is_null()
    }

    pub fn has(self, key: &str) -> bool {
        self.data.get(key).is_some_and(|value| !value.is_null())
    }

    /// Whether this may be the value of a variable.
    pub fn is_variable(self) -> bool {
        self.place.is_some_and(|place| matches!(self.report.trail.borrow()[place].1, Hop::Key("value")))
    }

    pub fn is_true(self) -> bool {
        self.data.as_bool() == Some(true)
    }

    /// The number of items or entries, or of bytes in a string.
    pub fn len(self) -> usize {
        match self.data {
            Data::Str(text) => text.len(),
            Data::List(items) => items.len(),
            Data::Map(map) => map.len(),
            _ => 0,
        }
    }

    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    pub fn text(self) -> &'a str {
        self.data.as_str().unwrap_or_default()
    }

    pub fn text_or(self, default: &'a str) -> &'a str {
        if self.text().is_empty() { default } else { self.text() }
    }

    pub fn int(self) -> Option<i64> {
        whole_number(self.data)
    }

    /// Whether this is a list with that string in it.
    pub fn lists(self, text: &str) -> bool {
        self.data.as_list().unwrap_or_default().iter().any(|item| item.as_str() == Some(text))
    }

    /// This field, as missing if it holds `""`.
    pub fn nonempty(self) -> Self {
        if self.data.as_str() == Some("") { self.holding(&MISSING) } else { self }
    }

    /// This field, as missing if it holds `0`.
    pub fn nonzero(self) -> Self {
        if self.int() == Some(0) { self.holding(&MISSING) } else { self }
    }

    pub fn minor(self) -> u32 {
        self.report.minor
    }

    /// Whether the server is Kubernetes 1.`minor` or newer.
    pub fn since(self, minor: u32) -> bool {
        self.report.minor >= minor
    }

    pub fn apply(self) -> Apply {
        self.report.apply
    }

    pub fn path(self) -> Vec<Step> {
        let trail = self.report.trail.borrow();
        let places = std::iter::successors(self.place, |&place| trail[place].0);
        let mut path: Vec<Step> = places
            .map(|place| match trail[place].1 {
                Hop::Key(key) => Step::Key(key.into()),
                Hop::Index(index) => Step::Index(index),
            })
            .collect();
        path.reverse();
        path
    }
}

/// Saying something.
impl Field<'_> {
    pub fn refuse(self, message: impl Into<String>) {
        self.refuse_below(None, message.into());
    }

    /// Refuses this map for lacking `key`.
    pub fn refuse_missing(self, key: &str) {
        self.refuse_below([key], "this field is required".into());
    }

    /// Refuses at keys that need not live as long as the object.
    pub fn refuse_below<'k>(self, keys: impl IntoIterator<Item = &'k str>, message: String) {
        self.refuse_as(RefusalKind::Invalid, keys, message);
    }

    fn refuse_as<'k>(self, kind: RefusalKind, keys: impl IntoIterator<Item = &'k str>, message: String) {
        let refusals = &mut self.report.verdict.borrow_mut().refusals;
        if refusals.len() < MOST_REFUSALS {
            let mut path = self.path();
            path.extend(keys.into_iter().map(|key| Step::Key(key.into())));
            let refusal = Refusal { kind, path, message, nearest: None };
            if !refusals.contains(&refusal) {
                refusals.push(refusal);
            }
        }
    }

    pub fn refuse_if(self, condition: bool, message: &str) {
        if condition {
            self.refuse(message);
        }
    }

    pub fn cut_number(self) {
        self.report.verdict.borrow_mut().cuts_a_number = true;
    }

    /// Refuses a value that cannot be read at all.
    pub fn malformed(self, message: impl Into<String>) {
        self.report.malformed.set(true);
        self.refuse(message);
    }

    /// Refuses a value for its type, without quoting it.
    pub fn mistyped(self, wanted: &str) {
        let found = match self.data {
            Data::Null => "null",
            Data::Bool(_) => "a boolean",
            Data::Float(_) if self.int().is_none() => "a fraction",
            Data::Int(_) | Data::Float(_) => "a number",
            Data::Str(_) | Data::RawStr(_) => "a string",
            Data::List(_) => "a list",
            Data::Map(_) => "a map",
        };
        let kind = if self.is_set() { RefusalKind::WrongType } else { RefusalKind::Invalid };
        self.report.malformed.set(true);
        self.refuse_as(kind, None, format!("this must be {wanted}, but is {found}"));
    }

    /// Reports a field that `owner` does not have.
    pub fn unknown(self, owner: &str, refused: bool, nearest: impl FnOnce() -> Option<String>) {
        let verdict = &mut *self.report.verdict.borrow_mut();
        let list = if refused { &mut verdict.refusals } else { &mut verdict.dropped };
        if list.len() < MOST_REFUSALS {
            let message = format!("{owner} has no such field");
            list.push(Refusal {
                kind: RefusalKind::UnknownField,
                path: self.path(),
                message,
                nearest: nearest(),
            });
        }
    }

    pub fn unchecked(self, why: String) {
        self.report.verdict.borrow_mut().unchecked.get_or_insert_with(|| Refusal::new(self.path(), why));
    }

    /// Takes over what was said of another form of the same object.
    pub fn adopt(self, other: &Report) {
        let (ours, mut theirs) = (&mut *self.report.verdict.borrow_mut(), other.verdict());
        ours.refusals.append(&mut theirs.refusals);
        ours.unchecked = ours.unchecked.take().or(theirs.unchecked);
    }

    /// Whether nothing has been refused yet, here or elsewhere.
    pub fn is_sound(self) -> bool {
        self.report.verdict.borrow().refusals.is_empty()
    }
}

/// Checks.
impl<'a> Field<'a> {
    /// Refuses a missing field, `""` and `[]`. Later checks pass over what it refused.
    pub fn required(self) -> Self {
        match self.data {
            Data::Null => self.refuse("this field is required"),
            Data::Str(_) | Data::List(_) if self.is_empty() => self.refuse("this must not be empty"),
            _ => return self,
        }
        self.holding(&MISSING)
    }

    pub fn require(self, keys: &[&'a str]) {
        for key in keys {
            self.at(key).required();
        }
    }

    /// Refuses a field that is there. `when` completes the sentence.
    pub fn forbidden(self, when: &str) {
        if self.is_set() && self.data.as_list().is_none_or(|items| !items.is_empty()) {
            self.refuse(format!("this cannot be set {when}"));
        }
    }

    /// Runs `rule` on a field that is there.
    pub fn if_set(self, rule: impl FnOnce(Field<'a>)) {
        if self.is_set() {
            rule(self);
        }
    }

    pub fn one_of(self, choices: &[&str]) {
        if self.data.as_str().is_some_and(|text| !choices.contains(&text)) {
            let listed: Vec<&str> =
                choices.iter().map(|&it| if it.is_empty() { "\"\"" } else { it }).collect();
            let lead = if choices.len() > 1 { "one of " } else { "" };
            self.refuse(format!("{} is not {lead}{}", quoted(self.text()), listed.join(", ")));
        }
    }

    pub fn is(self, syntax: Syntax) {
        if let Some(text) = self.data.as_str() {
            self.check_text(text, syntax);
        }
    }

    pub fn each_is(self, syntax: Syntax) {
        self.items().for_each(|item| item.is(syntax));
    }

    /// Checks a text that belongs to this place, such as its key.
    pub fn check_text(self, text: &str, syntax: Syntax) {
        if let Some(fault) = syntax.fault(text) {
            self.refuse(format!("{} {fault}", quoted(text)));
        }
    }

    pub fn within(self, least: i64, most: i64) {
        match self.int() {
            Some(number) if (least..=most).contains(&number) => {}
            Some(number) if most == i64::MAX => self.refuse(format!("{number} is less than {least}")),
            Some(number) => self.refuse(format!("{number} is not between {least} and {most}")),
            None => {}
        }
    }

    pub fn at_least(self, least: i64) {
        self.within(least, i64::MAX);
    }

    pub fn not_negative(self, keys: &[&'a str]) {
        keys.iter().for_each(|key| self.at(key).at_least(0));
    }

    /// A port's number, or its name where the field can hold one.
    pub fn port(self) {
        self.within(1, 65535);
        self.is(Syntax::PortName);
    }

    /// Limits the items of a list, or the bytes of a string.
    pub fn at_most(self, most: usize) {
        if self.len() > most {
            let unit = if self.data.as_str().is_some() { "bytes" } else { "items" };
            self.refuse(format!("this has {} {unit}, and the limit is {most}", self.len()));
        }
    }

    pub fn at_most_one_of(self, keys: &[&'a str]) {
        let mut set = keys.iter().filter(|key| self.has(key));
        if let (Some(first), Some(second)) = (set.next(), set.next()) {
            self.key(second).refuse(format!("{first} and {second} cannot both be set"));
        }
    }

    pub fn exactly_one_of(self, keys: &[&'a str]) {
        self.at_most_one_of(keys);
        if !keys.iter().any(|key| self.has(key)) {
            self.refuse(format!("one of {} is required", keys.join(", ")));
        }
    }

    /// Refuses each item that repeats the text that an earlier one has under `key`.
    pub fn unique(self, key: &'a str) {
        distinct(self.items().map(|item| item.key(key)));
    }

    /// Refuses each item that `identity` cannot tell from an earlier one. `what` names what they share.
    pub fn unique_by<T: Hash + Eq>(self, what: &str, mut identity: impl FnMut(Field<'a>) -> Option<T>) {
        let mut seen = HashSet::default();
        for item in self.items() {
            if identity(item).is_some_and(|it| !seen.insert(it)) {
                item.refuse(format!("an earlier item has the same {what}"));
            }
        }
    }
}

/// Refuses each field that repeats the text of an earlier one.
pub fn distinct<'a>(fields: impl Iterator<Item = Field<'a>>) {
    let mut seen = HashSet::default();
    for field in fields.filter(|field| !field.text().is_empty() && !seen.insert(field.text())) {
        field.refuse(format!("{} is used twice", quoted(field.text())));
    }
}

/// A whole float counts, because it reaches the server without its fraction.
pub fn whole_number(data: &Data) -> Option<i64> {
    match *data {
        Data::Int(number) => Some(number),
        Data::Float(number) if number.fract() == 0.0 && number.abs() < 9.2e18 => Some(number as i64),
        _ => None,
    }
}

pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether a message that an expression made may show what no message may: a Secret's data, or a variable's value.
pub fn quotes_a_secret(message: &str, field: Field) -> bool {
    let mut pending = vec![field];
    while let Some(field) = pending.pop() {
        let is_secret = field.data.get("kind").and_then(Data::as_str) == Some("Secret");
        if is_secret || field.is_variable() && !field.text().is_empty() && message.contains(field.text()) {
            return true;
        }
        pending.extend(field.items().chain(field.entries().map(|(_, entry)| entry)));
    }
    false
}

/// A value for a message: quoted, on one line, and short.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{:?}", format!("{}…", &text[..end])),
        None => format!("{text:?}"),
    }
}
