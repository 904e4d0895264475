//! From a field of an object to the line that printed it, and on to the user's values.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use chartproof_admission::{Refusal, RefusalKind};
use chartproof_gocompat::yaml::{self, Outline};
use chartproof_gocompat::{Data, Step, Text};
use foldhash::HashMap;

use super::fact;
use crate::Location;
use crate::analysis::{Analysis, Problem, RenderedObject, Run};
use crate::base::dialect::Splitting;
use crate::base::input::object_options;
use crate::base::names::path_text;
use crate::manifest::{Role, SCHEMA_KEY, split};
use crate::render::{Mapped, Plan};
use crate::report::{Cause, CauseKind, FindingKind};

/// A message lists this many of an object's faults. Its causes list all.
const MOST_TOLD: usize = 3;

/// This many templates get a source map of their own. Where more have faults, one map of all costs less.
const MOST_MAPPED_APART: usize = 3;

/// An object's kind, name and namespace, as they are written.
type Identity = [Option<Text>; 3];

type Homes = HashMap<Identity, Vec<Home>>;

/// Where an object is written.
#[derive(Clone)]
struct Home {
    document: Bytes,
    /// The way to it within a `List`.
    within: Vec<Step>,
    /// How many lines of its file come before the document.
    lines_before: usize,
}

/// Finds the places of one run's fields. It costs nothing until it is asked.
pub(crate) struct Locator<'a> {
    analysis: &'a Analysis<'a>,
    run: &'a Arc<Run>,
    partly_mapped: [OnceCell<Option<Mapped>>; MOST_MAPPED_APART],
    wholly_mapped: OnceCell<Option<Mapped>>,
    /// By template or file, and by whether the schemas of definitions are left out.
    homes: RefCell<HashMap<(Text, bool), Rc<Homes>>>,
    /// The outline of the document that was last asked about, by its address.
    outline: RefCell<Option<(*const u8, Option<Outline>)>>,
}

/// Whether an unknown field is a known one in the wrong place: it belongs elsewhere, or stands beside an empty field.
fn is_misplaced(object: &RenderedObject, refusal: &Refusal) -> bool {
    let parent = refusal.path.split_last().and_then(|(_, parent)| object.data.follow(parent)?.as_map());
    let is_beside_empty = parent.is_some_and(|map| map.iter().any(|(_, value)| value.is_null()));
    let is_right_name = refusal.nearest.as_ref().map_or(is_beside_empty, |place| place.contains('.'));
    refusal.kind == RefusalKind::UnknownField && is_right_name
}

fn identity(object: &Data) -> Identity {
    [&["kind"][..], &["metadata", "name"], &["metadata", "namespace"]]
        .map(|path| object.at(path)?.scalar_text())
}

impl<'a> Locator<'a> {
    pub fn new(analysis: &'a Analysis<'a>, run: &'a Arc<Run>) -> Self {
        Locator {
            analysis,
            run,
            partly_mapped: Default::default(),
            wholly_mapped: OnceCell::new(),
            homes: RefCell::default(),
            outline: RefCell::default(),
        }
    }

    /// A finding about `object`, with a cause for each refusal.
    pub fn problem(
        &self,
        kind: FindingKind,
        reference: &Arc<Run>,
        object: &RenderedObject,
        refusals: &[Refusal],
    ) -> Problem {
        let mut told: Vec<String> = refusals.iter().take(MOST_TOLD).map(fact).collect();
        told.extend((refusals.len() > MOST_TOLD).then(|| format!("and {} more", refusals.len() - MOST_TOLD)));
        let mut problem = Problem::new(kind, reference, self.run, told.join("; ")).about(None, Some(object));
        problem.finding.causes = refusals.iter().map(|refusal| self.cause(object, refusal)).collect();
        problem
    }

    pub fn cause(&self, object: &RenderedObject, refusal: &Refusal) -> Cause {
        let mut cause = self.cause_at(object, &refusal.path, fact(refusal));
        // It is the key that is wrong, and its value may come from a helper.
        if refusal.kind == RefusalKind::UnknownField
            && let Some((location, via)) = self.key_place(object, &refusal.path)
            && (&location.file, location.line) != (&cause.location.file, cause.location.line)
        {
            cause.location = location;
            cause.via = via;
        }
        if is_misplaced(object, refusal)
            && let Some((location, via)) = self.indenting_call(object, &refusal.path)
        {
            cause.location = location;
            cause.via = via;
        }
        cause
    }

    /// A cause at the line that has the field `path` of `object`.
    pub fn cause_at(&self, object: &RenderedObject, path: &[Step], fact: String) -> Cause {
        let (location, via) =
            self.place(object, path).unwrap_or_else(|| (Location::file(&*object.source), Vec::new()));
        Cause { kind: CauseKind::Field, fact, location, seen: Vec::new(), via, confirmed: true }
    }

    /// What printed the key of the field at `path`.
    fn key_place(&self, object: &RenderedObject, path: &[Step]) -> Option<(Location, Vec<Location>)> {
        self.printed_by(object)?;
        let (home, position) = self.position(object, path)?;
        let printed = self.mapped(object)?.field(&home.document, position, false)?;
        Some((printed.location, printed.via))
    }

    /// The call whose `nindent` puts the field at `path` where it is.
    fn indenting_call(&self, object: &RenderedObject, path: &[Step]) -> Option<(Location, Vec<Location>)> {
        self.printed_by(object)?;
        let (home, position) = self.position(object, path)?;
        let printed = self.mapped(object)?.indenting_call(&home.document, position.key)?;
        Some((printed.location, printed.via))
    }

    /// The render whose templates printed `object`. A file of `crds/` goes through none.
    fn printed_by(&self, object: &RenderedObject) -> Option<&Plan> {
        if object.role == Role::Crd { None } else { self.run.plan() }
    }

    /// A map of the template that printed `object`. For one template it is always the same.
    fn mapped(&self, object: &RenderedObject) -> Option<&Mapped> {
        let plan = self.run.plan()?;
        for cell in &self.partly_mapped {
            let mapped = cell.get_or_init(|| self.analysis.mapped_for(plan, &object.source).ok()).as_ref()?;
            if mapped.is_whole || mapped.documents_of(&object.source).is_some() {
                return Some(mapped);
            }
        }
        self.wholly_mapped.get_or_init(|| self.analysis.mapped(plan).ok()).as_ref()
    }

    fn place(&self, object: &RenderedObject, path: &[Step]) -> Option<(Location, Vec<Location>)> {
        if let Some(manifests) = self.run.objects().and_then(|it| it.manifests.as_ref()) {
            return Some((manifests.locate(object, path)?, Vec::new()));
        }
        if let Some(at) = object.whole.as_ref().and_then(|(file, _)| file.fault()?.locations().first()) {
            return Some((Location { line: at.line, ..Location::file(&*object.source) }, Vec::new()));
        }
        let (Home { document, within, lines_before }, position) = &self.position(object, path)?;
        let Some(plan) = self.printed_by(object) else {
            // A file's line may hold a secret, so it is not shown.
            let line = lines_before + memchr::memchr_iter(b'\n', &document[..position.key]).count() + 1;
            return Some((Location { line: Some(line), ..Location::file(&*object.source) }, Vec::new()));
        };
        let is_scalar = position.depth == within.len() + path.len()
            && object.data.follow(path).is_some_and(|it| !matches!(it, Data::Map(_) | Data::List(_)));
        let mut printed = self.mapped(object)?.field(document, *position, is_scalar)?;
        if let Some(path) = &printed.values_path {
            let release = &plan.inputs.release;
            let dialect = plan.inputs.dialect;
            let own = release.values.location(path, dialect, &release.limits);
            let place = own.unwrap_or_else(|| release.chart.default_location(path, &release.limits));
            printed.via.push(
                Location { source_line: None, ..place }
                    .labelled(format!("the value {} is set here", path_text(path))),
            );
        }
        Some((printed.location, printed.via))
    }

    /// Where in its document the field at `path` stands.
    fn position(&self, object: &RenderedObject, path: &[Step]) -> Option<(Home, yaml::Position)> {
        let is_outlined = object.whole.is_some() && !path.contains(&Step::Key(SCHEMA_KEY.into()));
        let homes = self
            .homes
            .borrow_mut()
            .entry((object.source.clone(), is_outlined))
            .or_insert_with(|| Rc::new(self.homes_in(object, is_outlined)))
            .clone();
        // A post-renderer may have given the object another name or namespace.
        let of_its_kind = || {
            homes
                .iter()
                .filter(|(other, _)| other[0].as_ref() == Some(&object.key.kind))
                .map(|(_, homes)| homes)
        };
        let namesakes = homes
            .get(&identity(&object.data))
            .or_else(|| of_its_kind().next().filter(|_| of_its_kind().count() == 1))?;
        let home = namesakes.get(object.key.repeat).or(namesakes.last())?;
        let Home { document, within, .. } = home;
        let mut last = self.outline.borrow_mut();
        last.take_if(|(address, _)| *address != document.as_ptr());
        let outline = last.get_or_insert_with(|| {
            (document.as_ptr(), Outline::read(document, &self.analysis.limits.yaml()).ok())
        });
        let position = outline.1.as_ref()?.find(&[within, path].concat());
        Some((home.clone(), position))
    }

    /// The objects of the template or file that `object` comes from.
    fn homes_in(&self, object: &RenderedObject, is_outlined: bool) -> Homes {
        let whole = object
            .whole
            .as_ref()
            .map(|(file, _)| if is_outlined { &file.outline } else { &file.text })
            .or(self.run.objects().and_then(|it| it.text.as_ref()));
        let documents: Vec<(Bytes, usize)> = match whole {
            Some(text) => {
                let mut lines = 0;
                let mut counted = 0;
                let numbered = |range: std::ops::Range<usize>| {
                    // The first line's indent is a part of the document.
                    let start = range.start
                        - text[..range.start].iter().rev().take_while(|byte| **byte == b' ').count();
                    lines += memchr::memchr_iter(b'\n', &text[counted..start]).count();
                    counted = start;
                    (text.slice(start..range.end), lines)
                };
                split::documents(text, Splitting::TrimsAll).into_iter().map(numbered).collect()
            }
            None => {
                let own = self.mapped(object).and_then(|mapped| mapped.documents_of(&object.source));
                own.unwrap_or_default().iter().map(|document| (document.clone(), 0)).collect()
            }
        };
        let mut homes = HashMap::<_, Vec<_>>::default();
        let options = object_options(self.analysis.limits);
        for (document, lines_before) in documents {
            let mut pending =
                Vec::from_iter(yaml::read_with(&document, &options).ok().map(|data| (data, Vec::new())));
            while let Some((data, within)) = pending.pop() {
                let is_list =
                    data.get("kind").and_then(Data::as_str).is_some_and(|kind| kind.ends_with("List"));
                let items = data
                    .get("items")
                    .and_then(Data::as_list)
                    .filter(|_| is_list)
                    .unwrap_or_default()
                    .iter()
                    .enumerate();
                pending.extend(items.rev().map(|(at, item)| {
                    (item.clone(), [&within[..], &[Step::Key("items".into()), Step::Index(at)]].concat())
                }));
                homes.entry(identity(&data)).or_default().push(Home {
                    document: document.clone(),
                    within,
                    lines_before,
                });
            }
        }
        homes
    }
}
