//! What is asked of the server, and what it answers.

use chartproof_gocompat::Step;

/// How an object is sent to the server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Apply {
    /// Server-side apply, as by Helm 4, Flux and Pulumi. Unknown fields and repeated list keys are refused.
    ServerSide,
    /// `kubectl apply`, and Argo CD's default: as [`Apply::Lenient`], but a copy of the object goes into an
    /// annotation, and counts against the limit on those.
    ClientSide,
    /// Helm 3's create and patch. Unknown fields are dropped, and list keys may repeat where no rule forbids it.
    /// Before Kubernetes 1.25, Helm itself refuses an unknown field of a built-in kind.
    Lenient,
}

/// What the server says to creating an object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Verdict {
    /// Why it refuses the object. It takes the object if there is none.
    pub refusals: Vec<Refusal>,
    /// The unknown fields that it drops without refusing.
    pub dropped: Vec<Refusal>,
    /// What it would refuse of a new object, and lets the existing one keep.
    pub kept: Vec<Refusal>,
    /// The first part of the object that could not be checked, and why.
    pub unchecked: Option<Refusal>,
    /// Whether it takes a number that is too large for its field, as only server-side apply does.
    pub cuts_a_number: bool,
}

/// One fault, at one field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// What sort of fault it is.
    pub kind: RefusalKind,
    /// Keys and indexes into the object as it was written. A missing field has the path that it would have.
    pub path: Vec<Step>,
    /// One sentence without a full stop. It never quotes a Secret's data or the value of a variable.
    pub message: String,
    /// For an unknown field: the nearest known name, or the dotted path at which a field of this name belongs.
    pub nearest: Option<String>,
}

/// The sorts of fault that a caller may treat apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RefusalKind {
    /// The schema has no such field.
    UnknownField,
    /// The field holds a value of another type. A null is not one.
    WrongType,
    /// Any other rule is broken.
    Invalid,
}

impl Refusal {
    /// A broken rule, at `path`.
    pub fn new(path: Vec<Step>, message: impl Into<String>) -> Refusal {
        Refusal { kind: RefusalKind::Invalid, path, message: message.into(), nearest: None }
    }

    /// A broken rule, at the field that `keys` lead to.
    pub fn at(keys: &[&str], message: impl Into<String>) -> Refusal {
        Refusal::new(keys.iter().map(|key| Step::Key((*key).into())).collect(), message)
    }
}
