//! Makes a snapshot by watching what renders read from a cluster.

use std::fmt;
use std::fs::Permissions;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};

use chartproof_gocompat::Data;

use super::{Contents, Key, Snapshot, crds, secrets, write};
use crate::base::gate::lock;
use crate::base::names::group_of;
use crate::base::scratch::Writing;
use crate::cluster::definitions::defined_by;
use crate::cluster::{Answer, Backend, Cluster, Discovery, ObjectQuery, releases, wire};
use crate::{Error, Limits, Result};

/// Records a cluster for [`Cluster::snapshot`]: its version and APIs, and whatever renders against
/// [`cluster`](Self::cluster) look up.
///
/// ```
/// use chartproof::{Cluster, Limits, Recorder};
///
/// let recorder = Recorder::new(&Cluster::mock("1.34")?);
/// // Render here, with `recorder.cluster()` as the releases' cluster.
/// assert!(recorder.to_json(&Limits::default())?.contains(r#""Ingress": "namespaced""#));
/// # Ok::<(), chartproof::Error>(())
/// ```
#[derive(Clone)]
pub struct Recorder {
    source: Cluster,
    cluster: Cluster,
    contents: Arc<Mutex<Contents>>,
    keeps_secret_values: bool,
    /// What the file held before, and who was allowed to read that.
    earlier: Option<(Contents, Permissions)>,
}

/// Passes reads on to a cluster, and keeps the answers.
struct Recording {
    cluster: Cluster,
    contents: Arc<Mutex<Contents>>,
}

impl Recorder {
    /// Starts to record `cluster`, with its add-ons.
    pub fn new(cluster: &Cluster) -> Self {
        let contents = Arc::<Mutex<Contents>>::default();
        let recording = Recording { cluster: cluster.clone(), contents: contents.clone() };
        Recorder {
            source: cluster.clone(),
            cluster: Cluster::new(recording),
            contents,
            keeps_secret_values: false,
            earlier: None,
        }
    }

    /// Writes the values of Secrets as they are, instead of stand-ins.
    #[must_use]
    pub fn keep_secret_values(self, keeps_secret_values: bool) -> Self {
        Recorder { keeps_secret_values, ..self }
    }

    /// Carries over, unchanged, what the snapshot at `path` holds and this recording does not read anew.
    /// The file that is written then has the permissions of that one.
    pub fn updating(self, path: impl AsRef<Path>, limits: &Limits) -> Result<Self> {
        let path = path.as_ref();
        let contents = Snapshot::open(path, limits)?.contents;
        let permissions = path.metadata().map_err(|cause| Error::io("read", path, &cause))?.permissions();
        Ok(Recorder { earlier: Some((contents, permissions)), ..self })
    }

    /// The cluster to render against. Renders see the true values of Secrets.
    pub fn cluster(&self) -> Cluster {
        self.cluster.clone()
    }

    /// Records the CustomResourceDefinitions of these kinds, each given with its `apiVersion`, so that their
    /// objects can be checked without the cluster. Returns a warning if some may not be read.
    pub fn record_crds<'a>(
        &self,
        kinds: impl IntoIterator<Item = (&'a str, &'a str)>,
        limits: &Limits,
    ) -> Result<Option<String>> {
        let kinds = kinds.into_iter().map(|(api_version, kind)| (group_of(api_version).into(), kind.into()));
        let mut refusal = None;
        for answer in self.source.session(limits).answers_about(&kinds.collect())? {
            match answer {
                Answer::Found(crd) => {
                    lock(&self.contents)
                        .crds
                        .extend(defined_by(&crd).map(|kind| (kind, crds::essentials(&crd))));
                }
                Answer::Forbidden(reason) => refusal = refusal.or(Some(reason)),
                Answer::NotFound | Answer::Unrecorded(_) => {}
            }
        }
        Ok(refusal.map(|reason| format!("the schemas of some custom resources are not recorded: {reason}")))
    }

    /// Records the objects by which the cluster judges others: its Namespaces, LimitRanges, ResourceQuotas, and
    /// admission policies with their bindings and parameters. Returns a warning if some may not be read.
    pub fn record_policies(&self, limits: &Limits) -> Result<Option<String>> {
        if self.source.is_mock() {
            return Ok(None);
        }
        let policies = self.source.session(limits).policies(None)?;
        // Those of a snapshot include its `objects`, and so may include Secrets.
        let governing =
            policies.objects.iter().filter(|it| it.get("kind").and_then(Data::as_str) != Some("Secret"));
        let governing: Vec<Data> = governing.cloned().collect();
        if policies.denied.is_none() || !governing.is_empty() {
            lock(&self.contents).policies = Some(governing);
        }
        let denied = policies.denied.as_ref();
        Ok(denied.map(|reason| format!("some of the cluster's own rules are not recorded: {reason}")))
    }

    /// The snapshot so far.
    pub fn to_json(&self, limits: &Limits) -> Result<String> {
        self.text(write::json, limits)
    }

    /// Writes the snapshot, whole or not at all: as YAML if the name ends in `.yaml` or `.yml`, else as
    /// JSON. With [`keep_secret_values`](Self::keep_secret_values), only the file's owner may read it.
    pub fn write(&self, path: impl AsRef<Path>, limits: &Limits) -> Result<()> {
        let path = path.as_ref();
        let is_yaml = path.extension().is_some_and(|end| end == "yaml" || end == "yml");
        let text = self.text(if is_yaml { write::yaml } else { write::json }, limits)?;
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let write = || {
            let _writing = Writing::begin();
            std::fs::create_dir_all(folder)?;
            // A temporary file is private from its first byte. Any other gets what the umask allows.
            let mut draft = if self.keeps_secret_values || self.earlier.is_some() {
                tempfile::NamedTempFile::new_in(folder)?
            } else {
                tempfile::Builder::new().make_in(folder, |draft| std::fs::File::create_new(draft))?
            };
            if let Some((_, permissions)) = self.earlier.as_ref().filter(|_| !self.keeps_secret_values) {
                draft.as_file().set_permissions(permissions.clone())?;
            }
            draft.write_all(text.as_bytes())?;
            draft.persist(path).map(drop).map_err(|failed| failed.error)
        };
        write().map_err(|cause| Error::io("write", path, &cause))
    }

    fn text(&self, format: fn(&Discovery, &Contents) -> String, limits: &Limits) -> Result<String> {
        let discovery = self.cluster.discovery(limits)?;
        let mut contents = lock(&self.contents).clone();
        for (key, object) in &mut contents.objects {
            // These outweigh most objects, change at every deploy, and no chart reads them.
            let metadata = object.as_map_mut().and_then(|object| object.get_mut("metadata")?.as_map_mut());
            metadata.map(|metadata| metadata.remove("managedFields"));
            if secrets::is_secret(key) && !self.keeps_secret_values {
                secrets::replace_values(key, object);
            }
        }
        if let Some((earlier, _)) = &self.earlier {
            contents.carry_over(earlier.clone(), &discovery);
        }
        Ok(format(&discovery, &contents))
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").field("cluster", &self.cluster).finish_non_exhaustive()
    }
}

impl Contents {
    fn record(&mut self, query: &ObjectQuery, answer: &Answer) {
        let key = Key::of_query(query);
        match (answer, releases::named_by(query)) {
            (Answer::Found(list), Some(name)) => {
                let revision = releases::latest_revision(list, name).unwrap_or(0);
                self.releases.insert(format!("{}/{name}", query.namespace), revision);
            }
            _ if query.metadata_only || !query.label_selector.is_empty() => {}
            (Answer::Found(object), _) if !key.name.is_empty() => self.keep(&key, object),
            (Answer::Found(list) | Answer::Unrecorded(Some(list)), _) => {
                wire::items(list).iter().for_each(|object| self.keep(&key, object));
                if matches!(answer, Answer::Found(_)) {
                    self.complete.insert(key);
                }
            }
            (Answer::NotFound, _) => drop(self.absent.insert(key)),
            (Answer::Forbidden(_) | Answer::Unrecorded(None), _) => {}
        }
    }

    fn carry_over(&mut self, mut earlier: Contents, discovery: &Discovery) {
        let stands = |key: &Key| discovery.serves(&key.api_version, &key.kind) && !self.knows(key);
        earlier.objects.retain(|key, _| stands(key));
        earlier.absent.retain(stands);
        earlier.complete.retain(stands);
        earlier.crds.retain(|(group, kind), _| {
            discovery.apis.keys().any(|api| group_of(api) == group && discovery.serves(api, kind))
        });
        earlier.crds.append(&mut self.crds);
        self.crds = earlier.crds;
        self.policies = self.policies.take().or(earlier.policies);
        earlier.releases.append(&mut self.releases);
        self.releases = earlier.releases;
        self.objects.append(&mut earlier.objects);
        self.absent.append(&mut earlier.absent);
        self.complete.append(&mut earlier.complete);
    }

    fn keep(&mut self, asked: &Key, object: &Data) {
        self.objects.insert(asked.of_member(object), object.clone());
    }
}

impl Backend for Recording {
    fn label(&self) -> String {
        self.cluster.label()
    }

    fn discover(&self, limits: &Limits) -> Result<Discovery> {
        Ok(self.cluster.current_discovery(limits)?.copy())
    }

    fn read(&self, queries: &[ObjectQuery], limits: &Limits) -> Result<Vec<Answer>> {
        let answers = self.cluster.origin.backend.read(queries, limits)?;
        let mut contents = lock(&self.contents);
        queries.iter().zip(&answers).for_each(|(query, answer)| contents.record(query, answer));
        Ok(answers)
    }

    fn release_kind(&self) -> Result<&'static str> {
        self.cluster.origin.backend.release_kind()
    }

    fn is_mock(&self) -> bool {
        self.cluster.is_mock()
    }
}
