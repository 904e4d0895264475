//! Finding the entries of `from` that a repository calls for. No program is run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use chartproof_gocompat::Map;

use super::kustomize::{self, Build};
use super::objects::{self, Fields, Object, has_ending};
use super::{argocd, flux};
use crate::base::input;
use crate::project::tree::{self, Checkout};
use crate::{Limits, Result};

/// The keys and values of one entry.
type Suggestion = Vec<(&'static str, String)>;

struct Repository<'a> {
    checkout: Checkout,
    limits: &'a Limits,
    /// The YAML files outside charts, with their text.
    texts: BTreeMap<PathBuf, String>,
    objects: BTreeMap<PathBuf, Vec<Object>>,
    charts: Vec<PathBuf>,
}

/// The entries of `from` for the Flux, Argo CD and helmfile files below the working folder.
pub fn discover(limits: &Limits) -> Result<Vec<Suggestion>> {
    let folder = tree::resolved(Path::new(""))?;
    let mut repository = Repository {
        checkout: Checkout::around(&folder)?,
        limits,
        texts: BTreeMap::new(),
        objects: BTreeMap::new(),
        charts: Vec::new(),
    };
    let paths = ignore::WalkBuilder::new(&folder)
        .sort_by_file_name(Ord::cmp)
        .build()
        .flatten()
        .map(ignore::DirEntry::into_path);
    for path in paths {
        if repository.charts.last().is_some_and(|chart| path.starts_with(chart)) {
            continue;
        } else if path.join("Chart.yaml").is_file() {
            repository.charts.push(path);
        } else if has_ending(&path, &["yaml", "yml", "gotmpl"]) {
            let bytes = input::read_file(&path, limits).unwrap_or_default();
            let text = String::from_utf8_lossy(&bytes).into_owned();
            if text.contains("fluxcd.io/") || text.contains(argocd::GROUP) {
                repository
                    .objects
                    .insert(path.clone(), objects::parse("", &bytes, limits).unwrap_or_default());
            }
            repository.texts.insert(path, text);
        }
    }
    let mut found = [repository.flux(), repository.argocd()].concat();
    found.extend(repository.helmfiles(found.is_empty()));
    Ok(found)
}

impl Repository<'_> {
    fn holding(
        &self,
        is_wanted: impl Fn(&Object) -> bool + Copy,
    ) -> impl Iterator<Item = (&PathBuf, &Object)> {
        self.objects.iter().flat_map(move |(file, objects)| {
            objects.iter().filter(move |it| is_wanted(it)).map(move |it| (file, it))
        })
    }

    /// The files that the folder's kustomization reads.
    fn built_from(&self, folder: &Path) -> BTreeSet<PathBuf> {
        let tree = self.checkout.tree();
        let build = Build::new(&tree, folder, &Map::new(), &self.checkout, self.limits);
        build.map(|build| build.inputs.files.into_iter().map(|(path, _)| path).collect()).unwrap_or_default()
    }

    /// The files of `candidates` that none of the `synced` folders leads to, but for one that they name themselves.
    fn unreached(&self, candidates: BTreeSet<&PathBuf>, synced: &[(&PathBuf, PathBuf)]) -> Vec<PathBuf> {
        let folders: BTreeSet<_> = synced.iter().map(|(_, folder)| folder).collect();
        let built: BTreeMap<_, _> =
            folders.into_iter().map(|folder| (folder, self.built_from(folder))).collect();
        let leads =
            |folder: &PathBuf, file: &PathBuf| file.starts_with(folder) || built[folder].contains(file);
        let is_reached =
            |file: &PathBuf| synced.iter().any(|(by, folder)| *by != file && leads(folder, file));
        candidates.into_iter().filter(|file| !is_reached(file)).cloned().collect()
    }

    /// For each file, the kustomizations that read it and that no other reads, or else what `alone` gives.
    fn tops(&self, files: &[PathBuf], alone: impl Fn(&Path) -> PathBuf) -> Vec<PathBuf> {
        if files.is_empty() {
            return Vec::new();
        }
        let folders = self.texts.keys().filter_map(|file| {
            file.parent().filter(|it| kustomize::file_in(it).as_ref() == Some(file)).zip(Some(file))
        });
        let built: Vec<_> = folders.map(|(folder, file)| (folder, file, self.built_from(folder))).collect();
        let tops: Vec<_> = built
            .iter()
            .filter(|(folder, file, _)| {
                !built.iter().any(|(other, _, read)| other != folder && read.contains(*file))
            })
            .collect();
        let mut roots = BTreeSet::new();
        for file in files {
            let readers: Vec<_> = tops
                .iter()
                .filter(|(.., read)| read.contains(file))
                .map(|(folder, ..)| folder.to_path_buf())
                .collect();
            roots.extend(if readers.is_empty() { vec![alone(file)] } else { readers });
        }
        let is_covered = |root: &PathBuf| {
            roots
                .iter()
                .any(|other| other != root && root.starts_with(other) && kustomize::file_in(other).is_none())
        };
        roots.iter().filter(|root| !is_covered(root)).cloned().collect()
    }

    fn in_repository(&self, path: &str) -> Option<PathBuf> {
        self.checkout.tree().path(&self.checkout.root, path).ok().filter(|path| path.is_dir())
    }

    fn flux(&self) -> Vec<Suggestion> {
        let is_kustomization =
            |it: &Object| it.is(flux::KUSTOMIZE_GROUP, "Kustomization") && it.has("spec.sourceRef");
        let is_synced = |(file, it): (_, &Object)| Some((file, self.in_repository(&it.text("spec.path"))?));
        let mut synced: Vec<(&PathBuf, PathBuf)> =
            self.holding(is_kustomization).filter_map(is_synced).collect();
        // With the root as its path, a Kustomization is for another repository, unless it is the bootstrapped one.
        synced.retain(|(file, folder)| *folder != self.checkout.root || file.ends_with("gotk-sync.yaml"));
        let bootstrapped = self.texts.keys().filter(|file| file.ends_with("flux-system/gotk-sync.yaml"));
        let mut roots: BTreeSet<PathBuf> =
            bootstrapped.filter_map(|file| Some(file.parent()?.parent()?.to_owned())).collect();
        let none = PathBuf::new();
        synced.extend(roots.iter().map(|root| (&none, root.clone())));
        let mut files =
            self.unreached(self.holding(is_kustomization).map(|(file, _)| file).collect(), &synced);
        let parent = |file: &Path| file.parent().unwrap_or(file).to_owned();
        if files.is_empty() && roots.is_empty() {
            files = self
                .holding(|it| it.is(flux::HELM_GROUP, "HelmRelease") || is_kustomization(it))
                .map(|(file, _)| file.clone())
                .collect();
            // Their sources may be in any other folder, so files that no kustomization reads are taken together.
            let all: Vec<_> = self
                .objects
                .iter()
                .filter(|(_, objects)| objects.iter().any(|it| it.text("apiVersion").contains("fluxcd.io/")))
                .collect();
            let shared = |file: &Path| {
                file.ancestors()
                    .skip(1)
                    .find(|folder| all.iter().all(|(other, _)| other.starts_with(folder)))
                    .map_or(parent(file), Path::to_owned)
            };
            roots.extend(self.tops(&files, shared));
        } else {
            let own = |file: &Path| {
                synced
                    .iter()
                    .find(|(by, folder)| *by == file && file.starts_with(folder))
                    .map(|(_, folder)| folder.clone())
            };
            roots.extend(self.tops(&files, |file| own(file).unwrap_or_else(|| parent(file))));
        }
        self.suggest("flux", Vec::from_iter(roots), true)
    }

    fn argocd(&self) -> Vec<Suggestion> {
        let mut synced = Vec::new();
        for (file, object) in self.holding(argocd::is_followed) {
            let spec = if object.has("spec.template") {
                object.field("spec.template.spec")
            } else {
                object.field("spec")
            };
            for source in spec.items("sources").unwrap_or_default().iter().chain([spec.field("source")]) {
                let path = source.given("path").map(|path| {
                    path.split_once("{{").map_or(path.clone(), |(start, _)| {
                        start.rsplit_once('/').map_or("/none", |it| it.0).into()
                    })
                });
                synced.extend(
                    path.and_then(|path| self.in_repository(&path))
                        .filter(|it| *it != self.checkout.root)
                        .map(|folder| (file, folder)),
                );
            }
        }
        let holders: BTreeSet<_> = self.holding(argocd::is_followed).map(|(file, _)| file).collect();
        let files = self.unreached(holders.clone(), &synced);
        // A folder takes in the Applications that are added later, but must hold no copies of them for other uses.
        let alone = |file: &Path| {
            let folder = file.parent().unwrap_or(file);
            let is_own = |other: &&PathBuf| {
                other.parent() == Some(folder)
                    && (holders.contains(other) || self.texts[*other].contains("kind:"))
            };
            let is_whole =
                self.texts.keys().filter(|other| other.starts_with(folder)).all(|other| is_own(&other));
            if is_whole && self.checkout.show(folder) != "." { folder } else { file }.to_owned()
        };
        let roots = self.tops(&files, alone);
        let are_overlays = roots.iter().all(|root| kustomize::file_in(root).is_some());
        let mut found = self.suggest("argocd", roots, are_overlays);
        for chart in
            self.charts.iter().filter(|chart| !synced.iter().any(|(_, folder)| chart.starts_with(folder)))
        {
            let prints = |file: PathBuf| {
                let text = std::fs::read_to_string(file).unwrap_or_default();
                text.contains(argocd::GROUP)
                    && text.lines().any(|line| {
                        ["kind: Application", "kind: ApplicationSet"]
                            .contains(&line.replace('"', "").trim_end())
                    })
            };
            // A dependency may print those that the chart's values describe.
            let values = std::fs::read_to_string(chart.join("values.yaml")).unwrap_or_default();
            let describes =
                |key: &&str| values.lines().any(|line| line.trim_start_matches([' ', '-']).starts_with(*key));
            if !tree::walk(&chart.join("templates")).any(prints)
                && !["repoURL:", "destination:"].iter().all(describes)
            {
                continue;
            }
            let start = vec![("argocd", self.checkout.show(chart))];
            let environments =
                tree::walk(chart).filter(|file| file.parent() == Some(chart)).filter_map(|file| {
                    let name = file
                        .file_name()?
                        .to_str()?
                        .strip_prefix("values")?
                        .strip_prefix(['-', '.'])?
                        .strip_suffix(".yaml")?;
                    Some(
                        [
                            &start[..],
                            &[("valueFiles", self.checkout.show(&file)), ("environment", name.to_owned())],
                        ]
                        .concat(),
                    )
                });
            let environments: Vec<_> = environments.collect();
            found.extend(if environments.is_empty() { vec![start] } else { environments });
        }
        found
    }

    /// Files of other names are taken for helmfiles only `at_a_guess`: beside another tool they mostly bootstrap it.
    fn helmfiles(&self, at_a_guess: bool) -> Vec<Suggestion> {
        let named = |file: &PathBuf| {
            let is_named = file
                .file_name()?
                .to_str()?
                .strip_prefix("helmfile.")
                .is_some_and(|it| it.starts_with(['y', 'g']));
            file.parent()
                .filter(|folder| folder.ends_with("helmfile.d"))
                .map(Path::to_owned)
                .or(is_named.then(|| file.clone()))
        };
        let all: BTreeSet<_> = self.texts.keys().filter_map(named).collect();
        let lists = |upper: &PathBuf, lower: &PathBuf| {
            let includes =
                self.texts.iter().any(|(file, text)| file.starts_with(upper) && text.contains("helmfiles:"));
            upper != lower && includes && upper.parent().is_some_and(|folder| lower.starts_with(folder))
        };
        let mut roots: Vec<_> =
            all.iter().filter(|lower| !all.iter().any(|upper| lists(upper, lower))).cloned().collect();
        if !(roots.is_empty() && at_a_guess) {
            return self.suggest("helmfile", roots, false);
        }
        let starts = |text: &str, key: &str| text.lines().any(|line| line.starts_with(key));
        let states = self.texts.iter().filter(|(_, text)| {
            starts(text, "releases:") && text.contains("chart:") && !starts(text, "version:")
        });
        roots.extend(states.map(|(file, _)| file.clone()));
        let declares = roots.iter().any(|file| starts(&self.texts[file], "environments:"));
        self.suggest("helmfile", roots, !declares)
    }

    /// Several `roots` that `are_environments` are named by as much of their paths as tells them apart.
    fn suggest(&self, key: &'static str, roots: Vec<PathBuf>, are_environments: bool) -> Vec<Suggestion> {
        let tail = |root: &PathBuf, length: usize| {
            let root = if root.is_file() { root.with_extension("") } else { root.clone() };
            let parts: Vec<_> = root.iter().map(|part| part.to_string_lossy()).collect();
            parts[parts.len().saturating_sub(length)..].join("-")
        };
        let tells_apart = |length: &usize| {
            roots.iter().map(|root| tail(root, *length)).collect::<BTreeSet<_>>().len() == roots.len()
        };
        let length = if are_environments && roots.len() > 1 { (1..32).find(tells_apart) } else { None };
        let entry = |root: &PathBuf| {
            [(key, self.checkout.show(root))]
                .into_iter()
                .chain(length.map(|length| ("environment", tail(root, length))))
                .collect()
        };
        roots.iter().map(entry).collect()
    }
}
