//! Renders the templates of one test, and reads what they print.

use std::collections::BTreeMap;
use std::sync::PoisonError;

use chartproof_gocompat::yaml::v3::{Content, Value};
use chartproof_gocompat::{Map, utf8};
use chartproof_template::{self as template, ChartScope, Entropy, Job, KubeVersion};

use super::document::read_manifests;
use super::go_errors::{self, Refusal};
use super::post_render;
use super::schema_errors;
use super::setup::Setup;
use super::subject::{Subject, texts};
use super::suite::{Suite, Test};
use super::templates::{self, Patterns, full_name};
use crate::base::atomic::write_file;
use crate::values::Prepared;
use crate::{Error, ErrorKind, Location, Release, Result};

/// The one key of the document that stands for a `.txt` file, or for a template's error.
pub(super) const RAW: &str = "raw";

/// One test's render, before it runs.
pub(super) struct Request<'a> {
    pub subject: &'a Subject<'a>,
    pub suite: &'a Suite,
    pub test: &'a Test,
    pub route: &'a str,
    pub kube_version: &'a KubeVersion,
    pub values: Map,
    /// Whether the test has failed with stand-ins for keys, and now gets real ones.
    pub is_second_try: bool,
}

/// What assertions see of a render.
#[derive(Default)]
pub(super) struct Rendered {
    /// By the template's full name.
    pub documents: BTreeMap<String, Vec<Value>>,
    /// Those that an assertion is about unless it or its test names others.
    pub default_templates: Vec<String>,
    /// The one file that every assertion is about, after a post-renderer that lost the templates' names.
    pub only_file: Option<String>,
    /// Why the chart did not render, and Helm's words for that if they belong to no template.
    pub failure: Option<(Error, Option<String>)>,
    /// What each template printed, unless a post-renderer has changed it.
    printed: BTreeMap<String, String>,
}

fn raw_document(text: &str) -> Vec<Value> {
    vec![Value::of(Content::Map(vec![(Value::string(RAW), Value::string(text))]))]
}

impl Request<'_> {
    /// An error is one that no assertion can expect. A failure that one can is part of the result.
    pub fn render(&self) -> Result<Rendered> {
        let Subject { options, renderer, chart, .. } = self.subject;
        let setup = &self.test.setup;
        if !setup.name.is_empty()
            && let Err(error) = Release::new(&setup.name, chart.clone()).check_name()
        {
            return Ok(self.refused(error, Refusal { file: None, text: go_errors::BAD_RELEASE_NAME.into() }));
        }
        let prepared = match self.prepare() {
            Err(error) if error.kind() == ErrorKind::Values => {
                return Ok(self.refused(error.clone(), Refusal { file: None, text: error.message().into() }));
            }
            prepared => prepared?,
        };
        match if options.skips_schema { Ok(()) } else { prepared.schemas.validate(&prepared.values) } {
            Err(error) if error.kind() == ErrorKind::Values => {
                // Faults that lie too deep to be told as Helm tells them keep our words.
                let text = schema_errors::message(&prepared.schemas, &prepared.values)
                    .unwrap_or_else(|_| error.message().into());
                return Ok(self.refused(error, Refusal { file: None, text }));
            }
            verdict => verdict?,
        }
        let job = self.job(&prepared);
        let output = if options.measures_coverage && !self.is_second_try {
            let (output, counts) = template::render_covered(&job, &renderer.cache);
            self.subject.counts.lock().unwrap_or_else(PoisonError::into_inner).add(&counts);
            output
        } else {
            template::render(&job, &renderer.cache)
        };
        match output {
            Ok(output) => self.read(texts(&output), &prepared),
            Err(cause) => match (go_errors::refusal(&cause), self.subject.failure(cause)) {
                (Some(refusal), error) => Ok(self.refused(error, refusal)),
                (None, error) => Err(error),
            },
        }
    }

    fn job<'j>(&'j self, prepared: &'j Prepared) -> Job<'j> {
        let job = self.subject.job(prepared, &self.test.setup, self.kube_version);
        if self.is_second_try { Job { entropy: Entropy::Real, ..job } } else { job }
    }

    fn prepare(&self) -> Result<Prepared> {
        let mut prepared = self.subject.prepare(&self.values)?;
        let wanted = Patterns::new(self.route, &self.wanted());
        let excluded = Patterns::new(self.route, &self.suite.excluded);
        let name = self.subject.chart.name();
        templates::narrow(&mut prepared.scope, name, &|name| wanted.fit(name) && !excluded.fit(name));
        self.set_versions(&mut prepared.scope);
        prepared.scope.subcharts.iter_mut().for_each(|subchart| self.set_versions(subchart));
        Ok(prepared)
    }

    fn set_versions(&self, scope: &mut ChartScope) {
        let Setup { chart_version, app_version, .. } = &self.test.setup;
        for (key, version) in [("version", chart_version), ("appVersion", app_version)] {
            if !version.is_empty() {
                scope.metadata.insert(key, version.as_str());
            }
        }
    }

    fn wanted(&self) -> Vec<String> {
        if self.suite.templates.is_empty() { vec!["**".into()] } else { self.suite.templates.clone() }
    }

    /// The suite's own list, unless that has a glob: then all that is `printed`.
    fn default_templates<'n>(&self, printed: impl Iterator<Item = &'n str>) -> Vec<String> {
        let wanted = self.wanted();
        if wanted.iter().any(|name| name.contains('*')) {
            printed.map(str::to_owned).collect()
        } else {
            wanted.iter().map(|name| full_name(self.route, name)).collect()
        }
    }

    /// An error becomes the document of the template that it names. One in a partial goes to all of the suite's.
    fn refused(&self, error: Error, Refusal { file, text }: Refusal) -> Rendered {
        let blamed = match file {
            None => Vec::new(),
            Some(file) if file.rsplit('/').next().is_some_and(|base| base.starts_with('_')) => {
                self.wanted().iter().map(|name| full_name(self.route, name)).collect()
            }
            Some(file) => vec![file],
        };
        Rendered {
            default_templates: self.default_templates(blamed.iter().map(String::as_str)),
            documents: blamed.iter().map(|name| (name.clone(), raw_document(&text))).collect(),
            failure: Some((error, blamed.is_empty().then_some(text))),
            ..Rendered::default()
        }
    }

    fn read(&self, printed: BTreeMap<String, String>, prepared: &Prepared) -> Result<Rendered> {
        let Subject { options, chart, .. } = self.subject;
        if let Some(folder) = &options.debug_folder {
            printed.iter().try_for_each(|(name, text)| write_file(&folder.join(name), text.as_bytes()))?;
        }
        let crds = if self.suite.includes_crds { &prepared.crds[..] } else { &[] };
        let names = printed.keys().map(String::as_str).chain(crds.iter().map(|file| &*file.name));
        let mut rendered =
            Rendered { default_templates: self.default_templates(names), ..Rendered::default() };
        let mut changed = None;
        match (&self.test.setup.post_renderer, &options.run_program) {
            (Some(program), Some(run)) => {
                changed = Some(post_render::run(&printed, program, chart.name(), run)?)
            }
            (Some(_), None) => {
                return Err(Error::new(ErrorKind::PostRenderer, "post-renderers cannot be run here"));
            }
            (None, _) => rendered.printed = printed,
        }
        let mut documents = BTreeMap::new();
        for file in crds {
            documents.insert(
                file.name.to_string(),
                read_manifests(&file.name, &utf8::lossy(&file.bytes), &options.limits)?,
            );
        }
        for (name, text) in changed.as_ref().unwrap_or(&rendered.printed) {
            let read = match name.rsplit('.').next() {
                Some("txt") => raw_document(text),
                Some("yaml" | "yml" | "tpl") => read_manifests(name, text, &options.limits)
                    .map_err(|error| self.not_yaml(name, &error, &rendered))?,
                _ => continue,
            };
            documents.insert(name.clone(), read);
        }
        let is_only =
            |name: &&String| changed.is_some() && documents.len() == 1 && name.ends_with(post_render::WHOLE);
        Ok(Rendered { only_file: documents.keys().find(is_only).cloned(), documents, ..rendered })
    }

    fn not_yaml(&self, name: &str, cause: &Error, rendered: &Rendered) -> Error {
        let place =
            cause.locations().first().and_then(|place| place.line.zip(place.column)).unwrap_or((1, 1));
        let message = format!("what {name} prints is not valid at its line {}: {}", place.0, cause.message());
        let origin = self.origins(rendered, &[(name, place)]).pop().unwrap_or_default();
        origin.into_iter().fold(Error::new(cause.kind(), message), Error::at)
    }

    /// For each line and column of a template's output, what printed it. This renders
    /// again, so that only a test that fails pays for the map.
    pub fn origins(&self, rendered: &Rendered, places: &[(&str, (usize, usize))]) -> Vec<Vec<Location>> {
        let Ok(prepared) = self.prepare() else { return Vec::new() };
        let job = self.job(&prepared);
        let Ok((output, map)) = template::render_mapped(&job, None, &self.subject.renderer.cache) else {
            return Vec::new();
        };
        let origin = |name: &str, (line, column): (usize, usize)| {
            let printed = &output.files.iter().find(|(own, _)| **own == *name)?.1;
            let text = str::from_utf8(printed).ok()?;
            let start = printed.as_ptr().addr().checked_sub(output.text.as_ptr().addr())?;
            let lines: Vec<_> = text.split_inclusive('\n').collect();
            // Something random may have moved the lines since the first render.
            let (before, own) = lines.split_at_checked(line.checked_sub(1)?)?;
            let own = own.first().filter(|_| {
                rendered.printed.get(name).is_some_and(|first| first.lines().count() == lines.len())
            })?;
            let start = start + before.iter().map(|line| line.len()).sum::<usize>();
            let at = start + own.char_indices().nth(column.saturating_sub(1)).map_or(0, |(at, _)| at);
            let origin = map.origin(at)?;

            let sites = std::iter::once(&origin.site).chain(&origin.callers).filter(|site| !site.in_tpl);
            Some(sites.map(|site| self.subject.on_disk(Location::of_site(site))).collect())
        };
        places.iter().map(|&(name, place)| origin(name, place).unwrap_or_default()).collect()
    }
}
