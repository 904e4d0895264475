//! What the values must be like for an expression to be true.
//!
//! A condition is a good guess. It picks the settings that are worth a try, and never decides what can be read.

use std::sync::Arc;

use chartproof_gocompat::Data;

use super::{KeyId, Keys};

/// The condition of an expression is dropped when it has more parts than this.
const MOST_PARTS: usize = 100;

/// A statement about the values.
#[derive(Clone, Debug)]
pub struct Condition {
    form: Arc<Form>,
    parts: usize,
}

/// The forms of a [`Condition`].
#[derive(Debug)]
pub enum Form {
    /// It hangs on something other than the values.
    Unknown,
    /// It holds unless this constant is empty.
    Constant(Data),
    /// The key has a value that is not empty.
    IsSet(KeyId),
    /// The key has this value.
    Equals(KeyId, Data),
    /// The key has a value of this kind, as `kindIs` names it.
    IsKind(KeyId, Arc<str>),
    /// The cluster serves this API.
    Serves(Arc<str>),
    /// It does not hold.
    Not(Condition),
    /// Both hold. As with `and`, the value is the second's.
    Both(Condition, Condition),
    /// One holds. As with `or`, the value is that of the first which does.
    Either(Condition, Condition),
}

impl From<Form> for Condition {
    fn from(form: Form) -> Self {
        let parts = match &form {
            Form::Not(inner) => inner.parts + 1,
            Form::Both(one, other) | Form::Either(one, other) => one.parts + other.parts + 1,
            _ => 1,
        };
        Condition { form: Arc::new(form), parts }
    }
}

impl Condition {
    /// What it says.
    pub fn form(&self) -> &Form {
        &self.form
    }

    /// Whether it holds for these values, if they decide that.
    pub fn holds(&self, keys: &Keys, values: &Data) -> Option<bool> {
        self.holds_where(&|key| keys.value(key, values))
    }

    /// The same, where `find` gives the value of each key.
    pub fn holds_where<'v>(&self, find: &dyn Fn(KeyId) -> Option<&'v Data>) -> Option<bool> {
        let value = |key: &KeyId| find(*key).unwrap_or(&Data::Null);
        match self.form() {
            Form::Unknown | Form::Serves(_) => None,
            Form::Constant(constant) => Some(is_true(constant)),
            Form::IsSet(key) => Some(is_true(value(key))),
            Form::Equals(key, wanted) => Some(prints_alike(value(key), wanted)),
            Form::IsKind(key, kind) => Some(kind_of(value(key)) == &**kind),
            Form::Not(inner) => inner.holds_where(find).map(|holds| !holds),
            Form::Both(one, other) => match (one.holds_where(find), other.holds_where(find)) {
                (Some(false), _) | (_, Some(false)) => Some(false),
                (one, other) => one.and(other),
            },
            Form::Either(one, other) => match (one.holds_where(find), other.holds_where(find)) {
                (Some(true), _) | (_, Some(true)) => Some(true),
                (one, other) => one.and(other),
            },
        }
    }

    pub(super) fn always() -> Self {
        Form::Constant(Data::Bool(true)).into()
    }

    pub(super) fn unknown() -> Self {
        Form::Unknown.into()
    }

    pub(super) fn is_same(&self, other: &Condition) -> bool {
        Arc::ptr_eq(&self.form, &other.form)
    }

    pub(super) fn is_small(&self) -> bool {
        self.parts <= MOST_PARTS
    }

    pub(super) fn negated(&self) -> Self {
        Form::Not(self.clone()).into()
    }

    pub(super) fn and(&self, other: &Condition) -> Self {
        Form::Both(self.clone(), other.clone()).into()
    }

    pub(super) fn or(&self, other: &Condition) -> Self {
        Form::Either(self.clone(), other.clone()).into()
    }

    /// That the expression whose truth this is has the value `wanted`.
    pub(super) fn equal_to(&self, wanted: &Data) -> Self {
        match self.form() {
            Form::IsSet(key) => Form::Equals(*key, wanted.clone()).into(),
            Form::Constant(own) => Form::Constant(prints_alike(own, wanted).into()).into(),
            _ if !is_true(wanted) => self.negated(),
            Form::Both(guard, value) => guard.and(&value.equal_to(wanted)),
            Form::Either(first, second) => {
                first.equal_to(wanted).or(&first.negated().and(&second.equal_to(wanted)))
            }
            _ if prints_alike(wanted, &Data::Bool(true)) => self.clone(),
            _ if prints_alike(wanted, &Data::Bool(false)) => self.negated(),
            _ => Condition::unknown(),
        }
    }
}

fn is_true(value: &Data) -> bool {
    match value {
        Data::Null => false,
        Data::Bool(flag) => *flag,
        Data::Int(number) => *number != 0,
        Data::Float(number) => *number != 0.0,
        Data::Str(text) => !text.is_empty(),
        Data::RawStr(bytes) => !bytes.is_empty(),
        Data::List(items) => !items.is_empty(),
        Data::Map(map) => !map.is_empty(),
    }
}

/// Templates pass a value through `toString`, `int` or `lower` before they compare it.
fn prints_alike(one: &Data, other: &Data) -> bool {
    let text = |value: &Data| match value {
        Data::Null => Some("".into()),
        Data::Bool(flag) => Some(flag.to_string().into()),
        _ => value.scalar_text(),
    };
    text(one).zip(text(other)).is_some_and(|(one, other)| one.eq_ignore_ascii_case(&other))
}

fn kind_of(value: &Data) -> &'static str {
    match value {
        Data::Null => "invalid",
        Data::Bool(_) => "bool",
        Data::Int(_) => "int64",
        Data::Float(_) => "float64",
        Data::Str(_) | Data::RawStr(_) => "string",
        Data::List(_) => "slice",
        Data::Map(_) => "map",
    }
}
