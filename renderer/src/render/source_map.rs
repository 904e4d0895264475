//! From a place in a render's output to the template line that printed it.

use std::collections::BTreeMap;

use bytes::Bytes;
use chartproof_gocompat::{Step, Text, yaml};
use chartproof_template::{self as template, Cache, Earlier, Origin, Output, SourceMap};

use super::Plan;
use crate::base::names::path_text;
use crate::manifest::split;
use crate::{Error, ErrorKind, Location, Result};

/// What a plan's templates print before any post-renderer, with the origin of each byte.
pub(crate) struct Mapped {
    /// Whether no template is left out.
    pub is_whole: bool,
    /// Each template that ran, with its documents, which are slices of `text`.
    documents: BTreeMap<Text, Vec<Bytes>>,
    text: Bytes,
    map: SourceMap,
}

/// Where a byte came from.
pub(crate) struct Printed {
    pub location: Location,
    /// The calls that led there, innermost first.
    pub via: Vec<Location>,
    /// The key of the values, if it is from one.
    pub values_path: Option<Vec<Step>>,
}

impl Printed {
    fn of(Origin { site, callers, values_path }: Origin) -> Self {
        let mut chain =
            [&site].into_iter().chain(&callers).filter(|site| !site.in_tpl).map(Location::of_site);
        let location = chain.next().unwrap_or_else(|| Location::file(&*site.file));
        Printed { location, via: chain.map(|call| call.labelled("called from here")).collect(), values_path }
    }
}

impl Mapped {
    /// Each document with its template.
    pub fn documents(&self) -> impl Iterator<Item = (&Text, &Bytes)> {
        self.documents.iter().flat_map(|(source, own)| own.iter().map(move |document| (source, document)))
    }

    /// What the template `source` printed, unless it did not run.
    pub fn documents_of(&self, source: &str) -> Option<&[Bytes]> {
        self.documents.get(source).map(Vec::as_slice)
    }

    /// The origin of a field of `document`, which is one of ours.
    pub fn field(&self, document: &Bytes, field: yaml::Position, is_scalar: bool) -> Option<Printed> {
        let start = document.as_ptr().addr() - self.text.as_ptr().addr();
        let line_end =
            memchr::memchr(b'\n', &document[field.value..]).map_or(document.len(), |it| field.value + it);
        // In a flow collection the next field is on the same line.
        let end = document[field.value..line_end]
            .iter()
            .position(|byte| b",}]".contains(byte))
            .map_or(line_end, |it| field.value + it);
        let from_values =
            is_scalar.then(|| self.map.first_from_values(start + field.value..start + end)).flatten();
        from_values
            .or_else(|| self.map.origin(start + if is_scalar { field.value } else { field.key }))
            .map(Printed::of)
    }

    /// The call of a helper that decides how far the line at `offset` is indented, if the helper itself has no say.
    pub fn indenting_call(&self, document: &Bytes, offset: usize) -> Option<Printed> {
        let line_start = memchr::memrchr(b'\n', &document[..offset]).map_or(0, |end| end + 1);
        let indent = document[line_start..].iter().take_while(|&&byte| byte == b' ').count();
        let start = document.as_ptr().addr() - self.text.as_ptr().addr();
        let Printed { location, mut via, .. } = Printed::of(self.map.origin(start + line_start + indent)?);
        let indents: Vec<_> = via.iter().map(indent_behind).collect();
        if via.is_empty() || indents.iter().flatten().map(|(_, width)| width).sum::<usize>() != indent {
            return None;
        }
        let at = indents.iter().position(Option::is_some).unwrap_or(0);
        let call = via.drain(..=at).next_back()?;
        via.insert(0, location.labelled("the helper prints it here"));
        let location = indents[at].clone().map_or(call, |(function, _)| function);
        Some(Printed { location: Location { label: None, ..location }, via, values_path: None })
    }
}

/// The `indent` or `nindent` that a call is piped into, and its width.
fn indent_behind(call: &Location) -> Option<(Location, usize)> {
    let (line, from) = (call.source_line.as_ref()?, call.column? - 1);
    let action = line.get(from..)?.split("}}").next()?;
    let word = action.rfind("indent ")?;
    let digits = action[word + "indent ".len()..].split(|c: char| !c.is_ascii_digit()).next()?;
    let end = word + "indent ".len() + digits.len();
    let start = if action[..word].ends_with('n') { word - 1 } else { word };
    Some((
        Location { column: Some(from + start + 1), length: end - start, ..call.clone() },
        digits.parse().ok()?,
    ))
}

impl Plan {
    /// The map of the templates that are not recalled from `earlier`.
    pub fn mapped(&self, cache: &Cache, earlier: Option<&mut dyn Earlier>) -> Result<Mapped> {
        let (Output { text, files, .. }, map) =
            template::render_mapped(&self.job(), earlier, cache).map_err(Error::of_template)?;
        let (ran, recalled): (Vec<_>, Vec<_>) = files
            .into_iter()
            .partition(|(_, printed)| printed.is_empty() || text.as_ptr_range().contains(&printed.as_ptr()));
        let mut documents = BTreeMap::<_, Vec<_>>::new();
        for (source, printed) in ran.into_iter().filter(|(source, _)| !source.ends_with("NOTES.txt")) {
            let ranges = split::documents(&printed, self.inputs.dialect.splitting);
            documents.entry(source).or_default().extend(ranges.into_iter().map(|it| printed.slice(it)));
        }
        Ok(Mapped { is_whole: recalled.is_empty(), documents, text, map })
    }

    /// Which lines and branches run, up to any error.
    pub fn covered(&self, cache: &Cache) -> template::Coverage {
        template::render_covered(&self.job(), cache).1
    }

    /// `error`, led by the template's line if it is about output that is not YAML.
    pub fn located(&self, error: Error, cache: &Cache) -> Error {
        let place = || {
            let (source, mapped) = (&error.locations().first()?.file, self.mapped(cache, None).ok()?);
            let options = yaml::Options { integers: true, ..self.inputs.release.limits.yaml() };
            let (document, fault) = mapped.documents_of(source)?.iter().find_map(|document| {
                let fault = yaml::head(document, &options)
                    .err()
                    .or_else(|| yaml::read_all(document, &options).err())?;
                Some((document, fault))
            })?;
            // A fault at the very end is about what came before it.
            let offset = fault.offset(document).min(document.trim_ascii_end().len().saturating_sub(1));
            // A fault before the line's first colon is one of where the line stands, and not of what it says.
            let line_start = memchr::memrchr(b'\n', &document[..offset]).map_or(0, |end| end + 1);
            let is_misplaced = !document[line_start..offset].contains(&b':');
            let call = is_misplaced.then(|| mapped.indenting_call(document, offset)).flatten();
            call.or_else(|| {
                mapped.field(document, yaml::Position { key: offset, value: offset, depth: 0 }, false)
            })
        };
        let Some(Printed { location, via, values_path }) =
            (error.kind() == ErrorKind::Manifest).then(place).flatten()
        else {
            return error;
        };
        let label = values_path.map_or("this printed it".into(), |path| {
            format!("this printed it, from the value {}", path_text(&path))
        });
        let places =
            [location.labelled(label)].into_iter().chain(via).chain(error.locations().iter().cloned());
        error
            .hint()
            .into_iter()
            .fold(places.fold(Error::new(error.kind(), error.message()), Error::at), Error::with_hint)
    }
}
