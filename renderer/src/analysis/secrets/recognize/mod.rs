//! Tells credentials by their names and their forms, where nobody has said that they are secret.
//!
//! A wrong guess costs some readability and hides no change: reports compare the real values, and goldens keep a
//! digest of whatever stands in clear in the repository.

mod names;
mod settings;
#[cfg(test)]
mod tests;
mod text;

use std::ops::Range;

use chartproof_gocompat::{Data, Step};

pub(crate) use self::text::{merged, parts};

/// A string or a number, with what its surroundings say about it.
pub(crate) struct Scalar<'a> {
    pub path: &'a [Step],
    pub value: &'a Data,
    context: Context<'a>,
}

#[derive(Clone, Copy, Default)]
struct Context<'a> {
    /// Its key, the name of the variable whose value it is, or the flag before it.
    name: &'a str,
    is_below_credentials: bool,
}

impl Scalar<'_> {
    /// Whether all of it is a credential. `text` is its text.
    pub fn is_credential(&self, text: &str) -> bool {
        let Context { name, is_below_credentials } = self.context;
        names::is_credential(name, text)
            || is_below_credentials && names::is_literal(text) && !names::is_attribute(name)
    }

    /// Whether it is a field of an object that may just as well hold the name of a Secret.
    fn may_name_a_secret(&self, text: &str) -> bool {
        let is_own_name = matches!(self.path.last(), Some(Step::Key(key)) if **key == *self.context.name);
        let is_setting = matches!(self.path.first(), Some(Step::Key(key)) if &**key == "data");
        is_own_name
            && !is_setting
            && names::may_name_a_secret(self.context.name)
            && !names::looks_random(text)
    }
}

/// Visits each string and number of `data`.
pub(crate) fn each_scalar(data: &Data, visit: &mut dyn FnMut(&Scalar<'_>)) {
    walk(data, Context::default(), &mut Vec::new(), visit);
}

/// Visits each string or number of a Kubernetes object that holds credentials, with its text and their places in it.
pub(crate) fn in_object(object: &Data, visit: &mut impl FnMut(&[Step], &str, Vec<Range<usize>>)) {
    // A schema is large, and only talks about credentials.
    if object.get("kind").and_then(Data::as_str) == Some("CustomResourceDefinition") {
        return;
    }
    each_scalar(object, &mut |scalar| {
        let Some(text) = scalar.value.scalar_text() else { return };
        let is_whole = scalar.is_credential(&text) && !scalar.may_name_a_secret(&text);
        let found = if is_whole { std::iter::once(0..text.len()).collect() } else { parts(&text) };
        if !found.is_empty() {
            visit(scalar.path, &text, found);
        }
    });
}

/// The texts of the credentials in a Kubernetes object.
pub(crate) fn texts_in_object(object: &Data) -> Vec<String> {
    let mut texts = Vec::new();
    in_object(object, &mut |_, text, found| texts.extend(found.into_iter().map(|at| text[at].to_owned())));
    texts
}

fn walk(data: &Data, context: Context<'_>, path: &mut Vec<Step>, visit: &mut dyn FnMut(&Scalar<'_>)) {
    match data {
        Data::Map(map) => {
            let own_name = map.get("name").and_then(Data::as_str);
            // `{name: …, key: …}` points into a Secret.
            let is_reference = own_name.is_some() && map.contains_key("key") && !map.contains_key("value");
            let holds_credentials = context.is_below_credentials || names::holds_credentials(context.name);
            let is_below_credentials = holds_credentials && !is_reference && !context.name.ends_with("Ref");
            for (key, child) in map.iter() {
                // As in `{name: DB_PASSWORD, value: …}`.
                let name = if &**key == "value" { own_name.unwrap_or(context.name) } else { key };
                path.push(Step::Key(key.clone()));
                walk(child, Context { name, is_below_credentials }, path, visit);
                path.pop();
            }
        }
        Data::List(items) => {
            let mut flag = None;
            for (index, item) in items.iter().enumerate() {
                let own_flag = item.as_str().filter(|text| is_flag(text));
                let is_option = item.as_str().is_some_and(|text| text.starts_with("--"));
                let name = if is_option { context.name } else { flag.unwrap_or(context.name) };
                path.push(Step::Index(index));
                walk(item, Context { name, ..context }, path, visit);
                path.pop();
                flag = own_flag;
            }
        }
        Data::Null | Data::Bool(_) => {}
        value => visit(&Scalar { path, value, context }),
    }
}

/// Whether an argument is a flag whose value may be the next argument.
fn is_flag(argument: &str) -> bool {
    argument.starts_with('-') && !argument.contains(['=', ' ', '\n'])
}
