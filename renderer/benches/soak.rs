//! Checks that a long-lived renderer's memory stays flat: `cargo bench --bench soak`.
//!
//! Each scenario runs in a process of its own, with the default caches and the system's allocator. It
//! reads `/proc`, so it needs Linux.

use std::hint::black_box;
use std::process::{Command, ExitCode};

use chartproof::{Chart, Limits, Release, Renderer, Values};

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;
/// Gives whether the target is met.
type Scenario = fn(&str) -> Outcome<bool>;

const SETTLED: usize = 1_000;
const RENDERS: usize = 10_000;
const MOST_GROWTH: f64 = 1.1;
const MOST_JOBS_MIB: f64 = 100.0;

const SCENARIOS: [(&str, Scenario); 4] =
    [("varied charts", varied), ("cyclic dicts", cyclic), ("new tpl texts", new_texts), ("jobs", jobs)];

const CYCLIC: &str = r#"{{- range until 200 }}
{{- $a := dict "text" (repeat 20 $.Values.text) }}{{ $b := dict "a" $a }}{{ $_ := set $a "b" $b }}
{{- $_ := set $.Values (print "root" .) $ }}
{{- end }}
text: {{ .Values.text }}
"#;

const NEW_TEXTS: &str = r#"{{- range until 10 }}
text{{ . }}: {{ tpl (printf "{{ .Release.Name }}-%s-%d" $.Values.text .) $ }}
{{- end }}
"#;

const JOBS: &str = r#"{{- range until 100 }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  labels: {{- toYaml (dict "app" $.Chart.Name "release" $.Release.Name) | nindent 4 }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: work
          image: registry.example.com/work:{{ $.Chart.Version }}
          args: [--part, {{ quote . }}, --of, {{ quote $.Values.text }}]
{{- end }}
"#;

fn main() -> Outcome<ExitCode> {
    let asked = std::env::args().nth(1).unwrap_or_default();
    let mut are_met = true;
    if let Some((name, scenario)) = SCENARIOS.iter().find(|(name, _)| *name == asked) {
        are_met = scenario(name)?;
    } else {
        for (name, _) in SCENARIOS {
            are_met &= Command::new(std::env::current_exe()?).arg(name).status()?.success();
        }
    }
    Ok(if are_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The charts of testcharts/ that render without a cluster and make no keys, each loaded anew every time.
fn varied(name: &str) -> Outcome<bool> {
    let (renderer, limits) = (Renderer::new(), Limits::default());
    let mut folders = Vec::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../testcharts"))? {
        let folder = entry?.path();
        let rendered = Chart::open(&folder, &limits).and_then(|chart| renderer.render(&release(&chart, 0)));
        let has_keys = |text: &str| text.contains("-----BEGIN") || text.contains("LS0tLS1CRUdJTi");
        if rendered.is_ok_and(|manifest| !has_keys(&String::from_utf8_lossy(&manifest.to_bytes()))) {
            folders.push(folder);
        }
    }
    stays_flat(name, |turn| Chart::open(&folders[turn % folders.len()], &limits))
}

fn cyclic(name: &str) -> Outcome<bool> {
    let chart = chart_of(CYCLIC)?;
    stays_flat(name, |_| Ok(chart.clone()))
}

fn new_texts(name: &str) -> Outcome<bool> {
    let chart = chart_of(NEW_TEXTS)?;
    stays_flat(name, |_| Ok(chart.clone()))
}

/// The host keeps every object, as a provider does.
fn jobs(_: &str) -> Outcome<bool> {
    let (renderer, chart) = (Renderer::new(), chart_of(JOBS)?);
    let mut kept = Vec::new();
    for turn in 0..100 {
        kept.extend(renderer.render(&release(&chart, turn))?.objects()?);
    }
    let (count, peak) = (kept.len(), mib("VmHWM:")?);
    let said = format!("100 releases, {count} Jobs: a peak of {peak:.1} MiB (target: under {MOST_JOBS_MIB})");
    Ok(report(count == 10_000 && peak < MOST_JOBS_MIB, &said))
}

fn stays_flat(name: &str, chart: impl Fn(usize) -> chartproof::Result<Chart>) -> Outcome<bool> {
    let renderer = Renderer::new();
    let mut settled = 0.0;
    for turn in 1..=RENDERS {
        black_box(renderer.render(&release(&chart(turn)?, turn))?.to_bytes());
        if turn == SETTLED {
            settled = mib("VmRSS:")?;
        }
    }
    let last = mib("VmRSS:")?;
    let said = format!(
        "{name}: {settled:.1} MiB after {SETTLED} renders, {last:.1} after {RENDERS} \
         (target: at most {MOST_GROWTH} times)"
    );
    Ok(report(last <= settled * MOST_GROWTH, &said))
}

fn report(is_met: bool, said: &str) -> bool {
    println!("{:7}{said}", if is_met { "ok" } else { "MISSED" });
    is_met
}

fn chart_of(template: &str) -> chartproof::Result<Chart> {
    let files =
        [("Chart.yaml", "apiVersion: v2\nname: soak\nversion: 1.0.0\n"), ("templates/a.yaml", template)];
    Chart::from_files(files, &Limits::default())
}

/// A release whose name and values no other turn has.
fn release(chart: &Chart, turn: usize) -> Release {
    let values = Values::new().set(format!("text=turn-{turn},unique{turn}.replicas={turn}"));
    Release::new(format!("release-{turn}"), chart.clone()).values(values)
}

/// A figure of this process's memory.
fn mib(label: &str) -> Outcome<f64> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let figure =
        status.lines().find_map(|line| line.strip_prefix(label)).ok_or("/proc has no such figure")?;
    Ok(figure.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
