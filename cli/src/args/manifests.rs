//! Arguments that may name a chart or a file of manifests.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::Global;
use crate::failure::Result;
use crate::output;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Whether `source` is a manifest and not a chart.
pub fn is_manifest(source: &str) -> bool {
    let path = Path::new(source);
    match path.metadata() {
        _ if source == "-" => true,
        Ok(found) if found.is_file() => !is_archive(path),
        // A pipe, such as a shell's `<(…)`, cannot be read twice to see what it is.
        Ok(found) => !found.is_dir(),
        Err(_) => {
            let is_named_so = path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json");
            is_named_so && !source.contains("://")
        }
    }
}

fn is_archive(path: &Path) -> bool {
    let mut start = [0; 2];
    path.extension().is_some_and(|extension| extension == "tgz")
        || File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == GZIP_MAGIC
}

/// What reports call a manifest.
pub fn name(source: &str) -> &str {
    if source == "-" { "standard input" } else { source }
}

pub fn read(source: &str, global: &Global) -> Result<Vec<u8>> {
    let limits = global.limits();
    if source == "-" {
        output::read_stdin(&limits)
    } else {
        Ok(chartproof::internal::read_file(Path::new(source), &limits)?)
    }
}
