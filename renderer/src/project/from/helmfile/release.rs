//! One release of a helmfile.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chartproof_gocompat::yaml::Node;
use chartproof_gocompat::{Data, Step, yaml};

use super::{State, absent};
use crate::base::input;
use crate::project::entry::Spec;
use crate::project::entry::Unit;
use crate::project::from::Reader;
use crate::project::from::objects::{Fields, floats, has_ending, line_of};
use crate::project::from::stand_ins::{self, Caveats, STAND_IN};
use crate::project::origin::{Opacity, Unread};
use crate::project::scenarios::matching;
use crate::project::tree::clean;
use crate::project::values::ValuesEntry;
use crate::values::Written;
use crate::{ChartRef, Error, Location, Result, Values};

/// With any of these, helmfile installs a chart of its own making.
const REWRITING: [&str; 6] = [
    "jsonPatches",
    "strategicMergePatches",
    "transformers",
    "dependencies",
    "forceNamespace",
    "postRenderer",
];

pub(super) struct Release<'a> {
    pub data: &'a Data,
    /// The same, with the names of its values files.
    pub listed: &'a Data,
    pub state: &'a State,
    pub environment: &'a str,
}

impl Release<'_> {
    pub fn is_installed(&self) -> bool {
        let holds = |condition: String| self.state.data.field("renderedvalues").flag(&condition);
        self.data.field("installed").as_bool() != Some(false)
            && self.data.given("condition").is_none_or(holds)
    }

    fn folder(&self) -> &Path {
        self.state.folder()
    }

    /// Its own setting, or else that of `helmDefaults`.
    fn setting(&self, key: &str) -> &Data {
        if self.data.has(key) {
            self.data.field(key)
        } else {
            self.state.data.field("helmDefaults").field(key)
        }
    }

    pub fn fill(&self, spec: &mut Spec, reader: &Reader<'_>) -> Result<()> {
        let data = self.data;
        spec.name = data.text("name");
        spec.namespace = data.given("namespace").or(spec.namespace.take());
        spec.at = self.location(reader);
        spec.origin.definition = Some(data.clone());
        spec.origin.lineage.push(format!(
            "Release/{}/{}",
            spec.namespace.as_deref().unwrap_or("default"),
            spec.name
        ));
        spec.origin.survival = Some(
            "helmfile uninstalls a release with `installed: false`, and leaves one that is no longer listed"
                .into(),
        );
        let of_environment =
            self.state.data.at(&["environments", self.environment]).and_then(|it| it.given("kubeContext"));
        let context = data
            .given("kubeContext")
            .or(of_environment)
            .or_else(|| self.state.data.given("helmDefaults.kubeContext"));
        spec.kube_context = spec.kube_context.take().or(context);
        spec.origin.destination = data.text("kubeContext");
        if let Some(key) = REWRITING.iter().find(|key| {
            self.setting(key).given("").is_some() || data.items(key).is_ok_and(|it| !it.is_empty())
        }) {
            return Err(Error::input(format!("`{key}` is not supported")));
        }
        spec.kube_version = data.given("kubeVersion").or(spec.kube_version.take());
        spec.api_versions.extend(data.texts("apiVersions")?);
        spec.switches.skip_schema_validation |= self.setting("skipSchemaValidation").flag("");
        spec.switches.take_ownership |= self.setting("takeOwnership").flag("");
        spec.unit = Unit::release(self.chart(reader)?.devel(self.setting("devel").flag("")));

        let mut caveats = Caveats::default();
        let written = self.written(spec.at.clone(), reader);
        for file in absent::secrets(self.listed, self.state) {
            caveats.notes.push(format!(
                "the secrets in {file} are not in the repository, so their values are left out"
            ));
            caveats.unread.push(Unread::new(Opacity::Values, format!("the file {file}"), ""));
        }
        let mut values = Values::new();
        for key in ["values", "secrets"] {
            for (entry, file) in data.items(key)?.iter().zip(self.files(key, reader)?) {
                let text =
                    file.as_ref().map(|file| input::read_file(file, &reader.runner.limits)).transpose()?;
                let given = floats(entry)
                    .table("")
                    .map_err(|_| Error::input(format!("an entry of `{key}` is no map")))?;
                let stand_ins = stand_ins::for_encrypted(&given);
                if stand_ins.is_some() {
                    caveats.notes.push("its `secrets` are encrypted, so their values have stand-ins".into());
                    let what = "an encrypted file of `secrets`".into();
                    caveats.unread.push(Unread::new(Opacity::StandIn, what, stand_ins::fingerprint(entry)));
                }
                let is_secret = key == "secrets" && stand_ins.is_none();
                let resolved = without_references(&stand_ins.unwrap_or(given.clone()).into(), &mut caveats);
                let is_plain =
                    |file: &PathBuf| !has_ending(file, &["gotmpl"]) && resolved.as_map() == Some(&given);
                values = match (file.filter(is_plain), text) {
                    (Some(file), Some(text)) => values.yaml(reader.checkout.show(&file), text),
                    (_, text) => {
                        let map =
                            as_helm_reads(&resolved, &String::from_utf8_lossy(&text.unwrap_or_default()))
                                .table("")?;
                        values.map(format!("{key} of {}", spec.at), map).written(written.clone())
                    }
                };
                values = if is_secret { values.secret() } else { values };
            }
        }
        values = self.assignments(values, &mut caveats, &written, reader)?;
        caveats.add_to(&mut spec.origin);
        spec.values.push(ValuesEntry::read(values, spec.at.clone()));
        Ok(())
    }

    /// The file behind each embedded entry of `key`, where there is one and it can be told.
    fn files(&self, key: &str, reader: &Reader<'_>) -> Result<Vec<Option<PathBuf>>> {
        let of_entry = |entry: &Data| match entry.as_str() {
            Some(pattern) => {
                matching(self.folder(), pattern).iter().map(|file| Some(self.folder().join(file))).collect()
            }
            None => vec![None],
        };
        let files = self.listed.items(key)?.iter().flat_map(of_entry).collect::<Vec<_>>();
        let count = self.data.items(key)?.len();
        for file in files.iter().flatten() {
            reader.bounds.check(file)?;
        }
        Ok(if files.len() == count { files } else { vec![None; count] })
    }

    /// `set` and `setString`, in the order in which Helm applies their flags.
    fn assignments(
        &self,
        mut values: Values,
        caveats: &mut Caveats,
        written: &Written,
        reader: &Reader<'_>,
    ) -> Result<Values> {
        let escape = |text: String| text.replace('{', "\\{").replace('}', "\\}").replace(',', "\\,");
        let mut files = Values::new();
        let at = Arc::new(Written { at: written.at.clone(), trees: Vec::new() });
        for key in ["set", "setString"] {
            for (index, entry) in self.data.items(key)?.iter().enumerate() {
                let entry = without_references(entry, caveats);
                let name = escape(entry.required("name")?);
                let value = match (entry.given("value"), entry.given("file")) {
                    (Some(value), _) => escape(value),
                    (None, Some(file)) => {
                        reader.bounds.check(&self.folder().join(&file))?;
                        let contents = input::read_file(&self.folder().join(&file), &reader.runner.limits)?;
                        files = files
                            .set_file(format!("{name}=file-{index}"))
                            .labelled(file)
                            .with_file_contents(format!("file-{index}"), contents);
                        continue;
                    }
                    _ if entry.items("values")?.is_empty() => continue,
                    _ => format!(
                        "{{{}}}",
                        entry
                            .items("values")?
                            .iter()
                            .map(|it| escape(it.text("")))
                            .collect::<Vec<_>>()
                            .join(",")
                    ),
                };
                values = if key == "set" {
                    values.set(format!("{name}={value}"))
                } else {
                    values.set_string(format!("{name}={value}"))
                };
                values = values.labelled(format!("{key} of {}", written.at)).written(at.clone());
            }
        }
        Ok(values.then(&files))
    }

    fn chart(&self, reader: &Reader<'_>) -> Result<ChartRef> {
        let name = self.data.required("chart")?;
        let version = self.data.text("version");
        let (alias, within) = name.split_once('/').unwrap_or((&name, ""));
        let path = clean(&self.folder().join(&name));
        if let Some(repository) = self
            .state
            .data
            .items("repositories")?
            .iter()
            .find(|it| it.text("name") == alias && !within.is_empty())
        {
            let url = repository.required("url")?;
            let url =
                if repository.flag("oci") && !url.contains("://") { format!("oci://{url}") } else { url };
            let mut access =
                reader.access.clone().login(repository.text("username"), repository.text("password"));
            access = access
                .pass_credentials(repository.flag("passCredentials"))
                .insecure_skip_tls_verify(repository.flag("skipTLSVerify"));
            if let Some(file) = repository.given("caFile").map(|file| self.folder().join(file)) {
                reader.bounds.check(&file)?;
                access = access.ca_file(file);
            }
            access = if repository.flag("plainHttp") || self.setting("plainHttp").flag("") {
                access.plain_http(true)
            } else {
                access
            };
            return Ok(reader.remote_chart(&url, within, &version).access(access));
        }
        if name.contains("::") || (path.is_dir() && !path.join("Chart.yaml").is_file()) {
            return Err(Error::input("its `chart` is not a chart: helmfile would download or generate one"));
        }
        let is_local = path.exists() || name.starts_with(['.', '/']);
        Ok(if is_local {
            reader.bounds.check(&path)?;
            reader.local_chart(&path)
        } else {
            reader.reachable(ChartRef::new(name).version(version))
        })
    }

    /// The line that names it. The file may be a template, so it is searched as text.
    fn location(&self, reader: &Reader<'_>) -> Location {
        let text = std::fs::read_to_string(&self.state.file).unwrap_or_default();
        let name = self.data.text("name");
        let names_it = |line: &str| {
            line.split_once("name:").is_some_and(|(_, rest)| {
                rest.split([',', '#', '}']).next().map(|it| it.trim().trim_matches(['"', '\'']))
                    == Some(&name)
            })
        };
        let lines = (1..).zip(text.lines()).skip_while(|(_, line)| !line.starts_with("releases:"));
        Location {
            line: lines.into_iter().find(|(_, line)| names_it(line)).map(|(number, _)| number),
            ..reader.location(&self.state.file)
        }
    }

    /// Its values files, and its inline values where the helmfile is plain YAML.
    fn written(&self, mut at: Location, reader: &Reader<'_>) -> Arc<Written> {
        let limits = &reader.runner.limits;
        let read = |path: &Path| Node::read_all(&input::read_file(path, limits).ok()?, &limits.yaml()).ok();
        let documents = read(&self.state.file).unwrap_or_default();
        let mut releases = documents.iter().filter_map(|it| it.get("releases")?.as_list()).flatten();
        let own = releases.find(|it| it.get("name").and_then(Node::text) == Some(&self.data.text("name")));
        let inline = own
            .and_then(|it| it.get("values")?.as_list())
            .unwrap_or_default()
            .iter()
            .filter(|it| it.as_map().is_some());
        let mut trees: Vec<(Arc<str>, Node)> = Vec::new();
        for file in self.listed.items("values").unwrap_or_default().iter().filter_map(Data::as_str) {
            let path = self.folder().join(file);
            let name = Arc::<str>::from(reader.checkout.show(&path));
            trees.extend(read(&path).unwrap_or_default().into_iter().map(|node| (name.clone(), node)));
        }
        trees.extend(inline.map(|node| (at.file.as_str().into(), node.clone())));
        if let Some(own) = own
            && at.line.is_none()
        {
            at = line_of(&at.file, own);
        }
        Arc::new(Written { at, trees })
    }
}

/// helmfile has `vals` fetch what a `ref+…://` names, mostly from a store of secrets.
fn without_references(data: &Data, caveats: &mut Caveats) -> Data {
    stand_ins::replace_scalars(data, &mut Vec::new(), &mut |path, value| {
        let text = value.as_str().filter(|text| {
            (text.starts_with("ref+") || text.starts_with("secretref+")) && text.contains("://")
        })?;
        caveats.notes.push("its `ref+` values are not fetched, and have stand-ins".into());
        let what = format!("the reference at {}", crate::base::names::path_text(path));
        caveats.unread.push(Unread::new(Opacity::Source, what, text));
        Some(STAND_IN.into())
    })
}

/// helmfile embeds a file as YAML 1.2, and hands it to Helm as text, to which `yes` and `off` are booleans. Only the
/// line of the `template` still tells whether such a word had quotes.
fn as_helm_reads(values: &Data, template: &str) -> Data {
    stand_ins::replace_scalars(values, &mut Vec::new(), &mut |path, value| {
        let (Step::Key(key), word) = (path.last()?, value.as_str().filter(|word| word.len() <= 3)?) else {
            return None;
        };
        let flag = yaml::read(word.as_bytes()).ok().filter(|it| it.as_bool().is_some())?;
        let mut lines = template
            .lines()
            .filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix(&**key)?.strip_prefix(':'));
        let is_bare = |rest: &str| match rest.split(" #").next().unwrap_or(rest).trim() {
            action if action.starts_with("{{") => {
                !["quote", "toJson", "toYaml"].iter().any(|it| action.contains(it))
            }
            text => text == word,
        };
        lines.any(is_bare).then_some(flag)
    })
}
