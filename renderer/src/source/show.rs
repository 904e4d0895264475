//! What `helm show` prints of a chart.

use chartproof_gocompat::yaml;

use super::json_path;
use crate::{Chart, Error, ErrorKind, Helm, Limits, Location, Result};

const README_NAMES: [&str; 3] = ["readme.md", "readme.txt", "readme"];

/// A part of a chart that `helm show` prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChartPart {
    /// The fields of Chart.yaml.
    Metadata,
    /// values.yaml, as it is written.
    Values,
    /// The README.
    Readme,
    /// The manifests under `crds/`, those of subcharts included.
    Crds,
    /// Each of the others.
    All,
}

impl Chart {
    /// What `helm show` prints for a part of this chart.
    pub(crate) fn show(&self, part: ChartPart, helm: Helm) -> Vec<u8> {
        let is_all = part == ChartPart::All;
        let mut out = Vec::new();
        let mut add = |section: ChartPart, has_divider: bool, text: &[u8]| {
            if is_all || part == section {
                out.extend([if has_divider { &b"---\n"[..] } else { b"" }, text, b"\n"].concat());
            }
        };
        add(ChartPart::Metadata, false, yaml::write(&self.metadata().to_map().into()).as_bytes());
        if let Some(values) = self.file("values.yaml") {
            add(ChartPart::Values, is_all, values);
        }
        let is_readme = |name: &str| README_NAMES.iter().any(|readme| readme.eq_ignore_ascii_case(name));
        if let Some(readme) = self.packed_files().iter().find(|file| is_readme(&file.name)) {
            add(ChartPart::Readme, is_all, &readme.bytes);
        }
        let mut crds = Vec::new();
        self.root().visit(&mut |package| crds.extend(package.crds()));
        for (at, crd) in crds.iter().enumerate() {
            let is_divided = helm.dialect().divides_shown_crds || (is_all && at == 0);
            add(ChartPart::Crds, is_divided && !crd.bytes.starts_with(b"---"), &crd.bytes);
        }
        out
    }

    /// What `helm show values --jsonpath` prints. The template may hold text, quoted strings, and paths
    /// of fields, indexes and `*`, such as `{.image.tag}` or `{.hosts[*].name}`.
    pub(crate) fn show_values_at(&self, template: &str, limits: &Limits) -> Result<String> {
        let text = self.file("values.yaml").unwrap_or_default();
        let values = yaml::read_with(text, &limits.yaml()).map_err(|fault| {
            let place = Location::position(format!("{}/values.yaml", self.name()), fault.line, fault.column);
            Error::new(ErrorKind::Values, fault.cause).at(place)
        })?;
        json_path::fill(template, &values)
    }
}
