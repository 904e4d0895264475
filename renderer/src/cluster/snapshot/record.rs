//! Makes a snapshot by watching what renders read from a cluster.

use std::fmt;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, Mutex};

use chartproof_gocompat::Data;

use super::{Contents, Key, secrets, write};
use crate::cluster::shared::lock;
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
    cluster: Cluster,
    contents: Arc<Mutex<Contents>>,
    keeps_secret_values: bool,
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
        Recorder { cluster: Cluster::new(recording), contents, keeps_secret_values: false }
    }

    /// Writes the values of Secrets as they are, instead of stand-ins.
    #[must_use]
    pub fn keep_secret_values(self, keeps_secret_values: bool) -> Self {
        Recorder { keeps_secret_values, ..self }
    }

    /// The cluster to render against. Renders see the true values of Secrets.
    pub fn cluster(&self) -> Cluster {
        self.cluster.clone()
    }

    /// The snapshot so far.
    pub fn to_json(&self, limits: &Limits) -> Result<String> {
        Ok(write::json(&*self.cluster.discovery(limits)?, &self.contents()))
    }

    /// Writes the snapshot, whole or not at all: as YAML if the name ends in `.yaml` or `.yml`, else as
    /// JSON. With [`keep_secret_values`](Self::keep_secret_values), only the file's owner may read it.
    pub fn write(&self, path: impl AsRef<Path>, limits: &Limits) -> Result<()> {
        let path = path.as_ref();
        let is_yaml = path.extension().is_some_and(|end| end == "yaml" || end == "yml");
        let format = if is_yaml { write::yaml } else { write::json };
        let text = format(&*self.cluster.discovery(limits)?, &self.contents());
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let write = || {
            std::fs::create_dir_all(folder)?;
            // A temporary file is private from its first byte. Any other gets what the umask allows.
            let mut draft = if self.keeps_secret_values {
                tempfile::NamedTempFile::new_in(folder)?
            } else {
                tempfile::Builder::new().make_in(folder, |draft| std::fs::File::create_new(draft))?
            };
            draft.write_all(text.as_bytes())?;
            draft.persist(path).map(drop).map_err(|failed| failed.error)
        };
        write().map_err(|cause| Error::io("write", path, &cause))
    }

    fn contents(&self) -> Contents {
        let mut contents = lock(&self.contents).clone();
        for (key, object) in &mut contents.objects {
            // These outweigh most objects, change at every deploy, and no chart reads them.
            let metadata = object.as_map_mut().and_then(|object| object.get_mut("metadata")?.as_map_mut());
            metadata.map(|metadata| metadata.remove("managedFields"));
            if secrets::is_secret(key) && !self.keeps_secret_values {
                secrets::replace_values(key, object);
            }
        }
        contents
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

    fn keep(&mut self, asked: &Key, object: &Data) {
        self.objects.insert(asked.of_member(object), object.clone());
    }
}

impl Backend for Recording {
    fn label(&self) -> String {
        self.cluster.label()
    }

    fn discover(&self, limits: &Limits) -> Result<Discovery> {
        Ok(self.cluster.discovery(limits)?.copy())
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
