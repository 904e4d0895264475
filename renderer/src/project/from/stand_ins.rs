//! What takes the place of secrets that are encrypted or kept elsewhere. Nothing is ever decrypted.

use chartproof_gocompat::{Data, Map, Step};

use crate::base::digest::Digest;
use crate::project::origin::{Origin, Unread};
use crate::values::FilledIn;

pub(in crate::project) const STAND_IN: &str = "stand-in";
const TOPIC: &str = "stand-in";

/// What is not quite so of an object, and so of the releases that are made from it.
#[derive(Clone, Debug, Default)]
pub(super) struct Caveats {
    pub notes: Vec<String>,
    pub unread: Vec<Unread>,
    /// What Secrets gave to it.
    pub secrets: FilledIn,
}

impl Caveats {
    pub fn join(&mut self, other: &Caveats) {
        self.notes.extend_from_slice(&other.notes);
        self.unread.extend_from_slice(&other.unread);
        self.secrets.variables.extend_from_slice(&other.secrets.variables);
        self.secrets.derived.extend_from_slice(&other.secrets.derived);
    }

    pub fn add_to(&self, origin: &mut Origin) {
        self.notes.iter().for_each(|message| origin.note(TOPIC, message.clone()));
        origin.unread.extend_from_slice(&self.unread);
    }
}

/// Whether SOPS has encrypted the text.
pub(super) fn is_encrypted(text: &str) -> bool {
    text.starts_with("ENC[") && text.ends_with(']')
}

pub(super) fn fingerprint(data: &Data) -> String {
    Digest::default().data(data).hex()
}

/// Values that SOPS encrypted one by one, with a stand-in of the same type for each. `None` if there are none.
pub(super) fn for_encrypted(values: &Map) -> Option<Map> {
    let mut values = values.clone();
    let mut has_any = false;
    values.remove("sops");
    let replaced = replace_scalars(&values.into(), &mut Vec::new(), &mut |_, value| {
        let text = value.as_str().filter(|text| is_encrypted(text))?;
        has_any = true;
        Some(match text.rsplit_once("type:").map(|(_, kind)| kind) {
            Some("int]" | "float]") => Data::Float(1.0),
            Some("bool]") => Data::Bool(false),
            _ => STAND_IN.into(),
        })
    });
    if has_any { replaced.as_map().cloned() } else { None }
}

/// `data`, with each scalar replaced for which `change` gives another.
pub(in crate::project) fn replace_scalars(
    data: &Data,
    path: &mut Vec<Step>,
    change: &mut impl FnMut(&[Step], &Data) -> Option<Data>,
) -> Data {
    let mut below = |step, child: &Data| {
        path.push(step);
        let replaced = replace_scalars(child, path, change);
        path.pop();
        replaced
    };
    match data {
        Data::Map(map) => map
            .iter()
            .map(|(key, it)| (key.clone(), below(Step::Key(key.clone()), it)))
            .collect::<Map>()
            .into(),
        Data::List(items) => {
            items.iter().enumerate().map(|(at, it)| below(Step::Index(at), it)).collect::<Vec<_>>().into()
        }
        scalar => change(path, scalar).unwrap_or_else(|| scalar.clone()),
    }
}
