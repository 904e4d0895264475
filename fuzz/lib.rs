//! What the targets share: limits so small that an input which reaches one is still quick.

use chartproof::{Chart, Helm, Limit, Limits, Manifest, Release, Renderer, Result, Values};

pub const CHART_YAML: &[u8] = b"apiVersion: v2\nname: demo\nversion: 0.1.0\n";

pub fn limits() -> Limits {
    Limits::default()
        .with(Limit::Depth, 100)
        .with(Limit::Steps, 20_000)
        .with(Limit::ListItems, 2_000)
        .with(Limit::StringBytes, 64 << 10)
        .with(Limit::AliasBytes, 64 << 10)
        .with(Limit::RenderBytes, 4 << 20)
        .with(Limit::ChartBytes, 1 << 20)
}

pub fn chart(template: &[u8], values: &[u8]) -> Result<Chart> {
    let files = [("Chart.yaml", CHART_YAML), ("templates/a.yaml", template), ("values.yaml", values)];
    Chart::from_files(files, &limits())
}

/// Renders as one of the two Helms, chosen by the input so that a finding can be repeated.
pub fn render(chart: Chart, values: Values, input: &[u8]) -> Result<Manifest> {
    let helm = if input.len().is_multiple_of(2) { Helm::V4 } else { Helm::V3 };
    Renderer::new().render(&Release::new("rel", chart).values(values).helm(helm).limits(limits()))
}

/// Whether a template may make keys or hash passwords, which is slow by design.
pub fn is_costly(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    ["genPriv", "genCA", "genS", "bcrypt", "htpasswd", "derivePassword"]
        .iter()
        .any(|name| text.contains(name))
}

/// What stands before the first NUL byte, and what stands after it.
pub fn halves(input: &[u8]) -> (&[u8], &[u8]) {
    input.iter().position(|&byte| byte == 0).map_or((input, &[]), |at| (&input[..at], &input[at + 1..]))
}
