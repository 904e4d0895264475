//! Follows a schema's references, downloading what lies outside its file.
//!
//! Helm follows each reference that some values could reach, whether or not the given ones do, and no other.
//! So a broken reference under a property fails every render, and one in an unused definition fails none.

use std::sync::OnceLock;
use std::time::Instant;

use bytes::Bytes;
use chartproof_gocompat::{Data, Map, Text};
use foldhash::{HashMap, HashSet};

use super::document::{self, Document, is_resource};
use super::graph::{Graph, Resource, Target, identity};
use super::keyword::{Draft, Language, Operand};
use super::url::{self, Fragment};
use super::{Retriever, SKIP_HINT, Schema, unusable};
use crate::{Error, ErrorKind, Limit, Limits, Result};

/// The URL that Helm gives a chart's schema. Relative references start from it.
const BASE: &str = "file:///values.schema.json";
/// Reading a downloaded file is taken to cost this many steps, which bounds how many there can be.
const STEPS_PER_DOWNLOAD: u64 = 100_000;
/// How many meta-schemas may name one another before a draft is reached.
const MOST_META_SCHEMAS: usize = 8;

pub(super) fn graph(
    schema: &Schema,
    retriever: Option<&Retriever>,
    ignores_urns: bool,
    limits: &Limits,
) -> Result<Graph> {
    let mut linker = Linker {
        graph: Graph::default(),
        retriever,
        ignores_urns,
        limits,
        deadline: limits.budget().deadline,
        files: HashMap::default(),
        named: HashMap::default(),
        homes: HashMap::default(),
    };
    let document = match schema.read_ahead.get() {
        Some(document) => document.clone(),
        None => linker.read(&schema.text, &schema.file)?,
    };
    let (root, needs_links) = (document.root.clone(), document.needs_links);
    linker.add_file(BASE, document, needs_links);
    if needs_links {
        linker.follow_all(root)?;
    }
    Ok(linker.graph)
}

struct Linker<'a> {
    graph: Graph,
    retriever: Option<&'a Retriever>,
    ignores_urns: bool,
    limits: &'a Limits,
    deadline: Option<Instant>,
    /// The outermost resource of each file, by the URL that it came from.
    files: HashMap<String, usize>,
    /// Resources by their file and their own URL. One file does not see the URLs within another.
    named: HashMap<(usize, String), usize>,
    /// The resource that each schema lies in, by the schema's identity.
    homes: HashMap<usize, usize>,
}

impl Linker<'_> {
    fn read(&mut self, text: &[u8], file: &str) -> Result<Document> {
        Document::read(text, file, self.limits, &mut |url| self.language_at(url))
    }

    /// What a meta-schema that is no draft's own makes of the schemas that name it.
    fn language_at(&mut self, url: &str) -> Result<Language> {
        let (mut url, mut vocabularies) = (url.to_owned(), None);
        for _ in 0..MOST_META_SCHEMAS {
            let text = self.download(url.split('#').next().unwrap_or_default())?;
            let meta = document::parse(&text, &url::shown(&url), self.limits)?;
            let vocabularies = vocabularies.get_or_insert_with(|| meta.get("$vocabulary").cloned());
            let next = meta.get("$schema").and_then(Data::as_str).unwrap_or(Draft::V2020.url());
            match Draft::named(next) {
                Some(draft) => {
                    return Ok(Language::with(draft, vocabularies.as_ref().and_then(Data::as_map)));
                }
                None => url = next.to_owned(),
            }
        }
        Err(unusable("its `$schema` never leads to a known draft"))
    }

    fn download(&mut self, url: &str) -> Result<Bytes> {
        let (shown, limits) = (url::shown(url), self.limits);
        let is_web =
            url::scheme(url).is_some_and(|it| ["http", "https"].contains(&&*it.to_ascii_lowercase()));
        let retriever = match self.retriever {
            // Helm would read the file from the root of the disk, and not from the chart.
            _ if !is_web => Err(format!("it refers to {shown}, and only http and https URLs are followed")),
            None => Err(format!("it refers to {shown}, which takes a chart that a Fetcher has loaded")),
            Some(retriever) => Ok(retriever),
        };
        let text = retriever.map_err(unusable)?.0(url, limits).map_err(|cause| match cause.kind() {
            ErrorKind::Limit(_) | ErrorKind::Cancelled => cause,
            kind => Error::new(kind, format!("the schema refers to {shown}: {}", cause.message()))
                .with_hint(SKIP_HINT),
        })?;
        let downloads = &mut self.graph.downloads;
        downloads.push((url.to_owned(), text.clone()));
        let limit = match downloads.iter().map(|(_, text)| text.len()).sum::<usize>() {
            bytes if bytes > limits.size(Limit::InputBytes) => Limit::InputBytes,
            _ if downloads.len() as u64 * STEPS_PER_DOWNLOAD > limits.get(Limit::Steps) => Limit::Steps,
            _ if self.deadline.is_some_and(|end| Instant::now() > end) => Limit::Seconds,
            _ => return Ok(text),
        };
        Err(Error::limit(limit, "the schema refers to more than can be downloaded"))
    }

    fn add_file(&mut self, url: &str, document: Document, is_referred_to: bool) -> usize {
        let file = self.graph.resources.len();
        self.add_resource(url, file, document.language, &document.root);
        self.files.insert(url.to_owned(), file);
        self.add_patterns(document.patterns);
        if is_referred_to {
            self.survey(&document.root, file);
        }
        file
    }

    fn add_patterns(&mut self, patterns: HashSet<Text>) {
        self.graph.patterns.extend(patterns.into_iter().map(|pattern| (pattern, OnceLock::new())));
    }

    fn add_resource(&mut self, base: &str, file: usize, language: Language, root: &Data) -> usize {
        let (index, keywords) = (self.graph.resources.len(), root.as_map());
        let id =
            keywords.filter(|it| is_resource(it, language.draft)).and_then(|it| id_of(it, language.draft));
        let url = url::resolve(base, id.map_or("", |(url, _)| url));
        self.named.insert((file, url.clone()), index);
        self.graph.starts.extend(keywords.and_then(identity).map(|schema| (schema, index)));
        let (anchors, dynamic_anchors, links) = Default::default();
        let root = root.clone();
        self.graph.resources.push(Resource { url, file, language, root, anchors, dynamic_anchors, links });
        index
    }

    /// Notes the URLs and anchors of a schema and of all below it.
    fn survey(&mut self, schema: &Data, resource: usize) {
        let mut pending = vec![(schema, resource)];
        while let Some((schema, mut home)) = pending.pop() {
            let Some((keywords, key)) = schema.as_map().and_then(|it| Some((it, identity(it)?))) else {
                continue;
            };
            if self.homes.contains_key(&key) {
                continue;
            }
            let Resource { url, file, language, .. } = &self.graph.resources[home];
            let declared = keywords.get("$schema").and_then(Data::as_str).and_then(Draft::named);
            let language = declared.filter(|&own| is_resource(keywords, own)).map_or(*language, Language::of);
            if is_resource(keywords, language.draft) && !self.graph.starts.contains_key(&key) {
                home = self.add_resource(&url.clone(), *file, language, schema);
            }
            self.homes.insert(key, home);
            let resource = &mut self.graph.resources[home];
            let draft = resource.language.draft;
            let text = |keyword| keywords.get(keyword).filter(|_| draft.operand(keyword).is_some())?.as_str();
            let old_anchor = id_of(keywords, draft).map(|(_, name)| name).filter(|name| !name.is_empty());
            let named = |name: &str| (name.to_owned(), schema.clone());
            let dynamic = text("$dynamicAnchor");
            resource.anchors.extend([old_anchor, text("$anchor"), dynamic].into_iter().flatten().map(named));
            resource.dynamic_anchors.extend(dynamic.map(named));
            for (keyword, value) in keywords.iter() {
                each_subschema(draft.operand(keyword), value, |inner| pending.push((inner, home)));
            }
        }
    }

    fn follow_all(&mut self, root: Data) -> Result<()> {
        let (mut pending, mut seen, mut entered) = (vec![root], HashSet::default(), HashSet::default());
        while let Some(schema) = pending.pop() {
            let Some(keywords) = schema.as_map() else { continue };
            let Some(&home) =
                identity(keywords).filter(|key| seen.insert(*key)).and_then(|it| self.homes.get(&it))
            else {
                continue;
            };
            let resource = &self.graph.resources[home];
            let draft = resource.language.draft;
            if entered.insert(home) {
                pending.extend(resource.dynamic_anchors.values().chain([&resource.root]).cloned());
            }
            for (keyword, value) in keywords.iter() {
                match (&**keyword, draft.operand(keyword), value) {
                    ("$ref" | "$dynamicRef" | "$recursiveRef", Some(_), Data::Str(reference)) => {
                        if self.graph.resources[home].links.contains_key(reference) {
                            continue;
                        }
                        let target = self.follow(reference, home)?;
                        if let Target::Schema(schema, resource) = &target {
                            pending.extend([self.graph.resources[*resource].root.clone(), schema.clone()]);
                        }
                        self.graph.resources[home].links.insert(reference.clone(), target);
                    }
                    (_, operand, _) if is_reachable(keyword, keywords, draft) => {
                        each_subschema(operand, value, |inner| pending.push(inner.clone()));
                    }
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, reference: &str, home: usize) -> Result<Target> {
        self.limits.check_cancelled()?;
        let (written, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let Resource { url: base, file, .. } = &self.graph.resources[home];
        let url = url::resolve(base, written);
        let known = self.named.get(&(*file, url.clone())).or_else(|| self.files.get(&url)).copied();
        let resource = match (known.or(written.is_empty().then_some(home)), Draft::named(&url)) {
            (Some(resource), _) => resource,
            (None, Some(draft)) if fragment.is_empty() => return Ok(Target::Draft(draft)),
            (None, _) => {
                let is_ignored = self.ignores_urns && url::scheme(&url) == Some("urn");
                let text = if is_ignored { Bytes::from("true") } else { self.download(&url)? };
                let document = self.read(&text, &url::shown(&url))?;
                self.add_file(&url, document, true)
            }
        };
        let named = format!("{}#{fragment}", url::shown(written));
        let dangling = || unusable(format!("the reference {named} leads nowhere"));
        let Resource { root, anchors, .. } = &self.graph.resources[resource];
        let keys = match Fragment::parse(fragment).ok_or_else(dangling)? {
            Fragment::Anchor(name) => {
                return Ok(Target::Schema(anchors.get(&name).ok_or_else(dangling)?.clone(), resource));
            }
            Fragment::Pointer(keys) => keys,
        };
        let home_of = |schema: &Data| self.homes.get(&identity(schema.as_map()?)?).copied();
        let (mut target, mut home) = (root, resource);
        for key in keys {
            let item = || target.as_list()?.get(key.parse::<usize>().ok()?);
            target = target.get(&key).or_else(item).ok_or_else(dangling)?;
            home = home_of(target).unwrap_or(home);
        }
        let (is_surveyed, target) = (home_of(target).is_some(), target.clone());
        // A pointer may lead into a keyword that means nothing, and has not been read as a schema yet.
        if !is_surveyed && !matches!(target, Data::Bool(_)) {
            let patterns = document::check(&target, self.graph.resources[home].language.draft)
                .map_err(|flaw| unusable(format!("in what the reference {named} leads to, {flaw}")))?;
            self.add_patterns(patterns);
            self.survey(&target, home);
        }
        Ok(Target::Schema(target, home))
    }
}

/// The URL and the fragment that a schema gives itself.
fn id_of(keywords: &Map, draft: Draft) -> Option<(&str, &str)> {
    let id = keywords.get(draft.id_keyword()).filter(|_| !draft.is_old() || !keywords.contains_key("$ref"));
    id?.as_str().map(|id| id.split_once('#').unwrap_or((id, "")))
}

fn each_subschema<'a>(operand: Option<Operand>, value: &'a Data, mut visit: impl FnMut(&'a Data)) {
    match (operand, value) {
        (Some(Operand::Schema | Operand::SchemaOrFlag | Operand::SchemaOrList), Data::Map(_)) => visit(value),
        (Some(Operand::SchemaOrList | Operand::SchemaList), Data::List(schemas)) => {
            schemas.iter().for_each(visit)
        }
        (Some(Operand::SchemaMap | Operand::PatternMap | Operand::DependencyMap), Data::Map(schemas)) => {
            schemas.iter().for_each(|(_, schema)| visit(schema));
        }
        _ => {}
    }
}

/// Whether Helm follows the references below a keyword.
fn is_reachable(keyword: &str, beside: &Map, draft: Draft) -> bool {
    let condition_is_not = |flag| beside.get("if").is_some_and(|condition| *condition != Data::Bool(flag));
    match keyword {
        "definitions" | "$defs" | "contentSchema" => false,
        "then" => condition_is_not(false),
        "else" => condition_is_not(true),
        // It follows these even beside a `$ref`, where they are never applied.
        "if" | "contains" | "propertyNames" => true,
        _ if draft.is_old() && beside.contains_key("$ref") => false,
        "additionalItems" => matches!(beside.get("items"), Some(Data::List(_))),
        _ => true,
    }
}
