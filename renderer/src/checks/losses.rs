//! What a manifest loses without a word: documents that have no `apiVersion` or no `kind`.

use crate::manifest::Role;
use crate::report::{Finding, FindingKind, Note, Report, Resource};
use crate::{Comparison, Document, Manifest, Renderer, Result};

impl Renderer {
    /// One finding for each document of `manifest` that [`Manifest::objects`] leaves out because it has
    /// no `apiVersion` or no `kind`, with its cause where a comparison finds one. The manifest's warnings
    /// are the notes. It costs next to nothing for a manifest that has no such document.
    pub fn losses(&self, manifest: &Manifest) -> Result<Report> {
        let release = &manifest.inputs.release;
        let mut lost: Vec<&Document> = Vec::new();
        for document in manifest.all.iter().filter(|document| document.role != Role::Crd) {
            let is_nameless = document.api_version.is_empty() || document.kind.is_empty();
            if is_nameless && !document.objects(&release.limits)?.is_empty() {
                lost.push(document);
            }
        }
        let note =
            |message: &String| Note { topic: "render".into(), message: message.clone(), ..Note::default() };
        let mut report = Report { notes: manifest.warnings.iter().map(note).collect(), ..Report::default() };
        if lost.is_empty() {
            return Ok(report);
        }
        let mut explained = match self.compare(release, &Comparison::new().modes([manifest.mode])) {
            Ok(compared) => compared.findings,
            Err(error) => {
                release.limits.check_cancelled()?;
                report.notes.push(note(&format!("the search for causes failed: {error}")));
                Vec::new()
            }
        };
        for document in lost {
            let is_it = |finding: &Finding| {
                finding.template.as_deref() == Some(document.source())
                    && finding
                        .resource
                        .as_ref()
                        .is_some_and(|it| it.kind == document.kind && it.name == document.name)
                    && matches!(
                        finding.kind,
                        FindingKind::Missing | FindingKind::AtRisk | FindingKind::Invalid
                    )
            };
            let found = explained.iter().position(is_it).map(|at| explained.remove(at));
            report.findings.push(found.unwrap_or_else(|| unexplained(manifest, document)));
        }
        Ok(report)
    }
}

fn unexplained(manifest: &Manifest, document: &Document) -> Finding {
    let lacking = if document.kind.is_empty() { "a kind" } else { "an apiVersion" };
    let Document { api_version, kind, name, .. } = document.clone();
    Finding {
        resource: Some(Resource { api_version, kind, namespace: None, name }),
        template: Some(document.source().to_owned()),
        ..Finding::new(
            FindingKind::Invalid,
            manifest.mode.name(),
            format!("the document is rendered without {lacking}"),
        )
    }
}
