//! The hot stages of a render, one by one: `cargo bench --bench stages`.

use std::hint::black_box;
use std::time::Duration;

use chartproof::{Chart, Limits, Release, Renderer};
use chartproof_gocompat::yaml;
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use flate2::Compression;
use flate2::write::GzEncoder;

/// With this many, the chart is about the size of a typical published one.
const COMPONENTS: usize = 30;

const VALUES: &str = "\
## The settings of NAME. Published charts hold more comment than data.
NAME:
  ## @param NAME.image.tag The image's tag; it defaults to the chart's appVersion
  image: {repository: registry.example.com/NAME, tag: \"1.2.3\"}
  replicas: 2
  ## @param NAME.host A template is allowed here
  host: '{{ .Release.Name }}-NAME.example.com'
  resources:
    limits: {cpu: 500m, memory: 256Mi}
    requests: {cpu: 100m, memory: 128Mi}
  env:
    - {name: MODE, value: production}
    - {name: LOG_LEVEL, value: info}
";

const LABELS: &str = r#"{{- define "labels" -}}
app.kubernetes.io/name: {{ .Chart.Name | trunc 63 | trimSuffix "-" }}
app.kubernetes.io/instance: {{ .Release.Name }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}
"#;

const DEPLOYMENT: &str = r#"{{- if not .Values.off }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-NAME
  labels: {{- include "labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.NAME.replicas | default 1 }}
  template:
    spec:
      containers:
        - name: NAME
          image: "{{ .Values.NAME.image.repository }}:{{ .Values.NAME.image.tag }}"
          args: [--host, {{ tpl .Values.NAME.host . | quote }}]
          resources: {{- toYaml .Values.NAME.resources | nindent 12 }}
          env:
            {{- range .Values.NAME.env }}
            - {name: {{ .name }}, value: {{ .value | quote }}}
            {{- end }}
{{- end }}
"#;

fn each_component(text: &str) -> impl Iterator<Item = String> {
    (0..COMPONENTS).map(move |number| text.replace("NAME", &format!("part{number}")))
}

fn archive() -> Vec<u8> {
    let fixed = [
        ("Chart.yaml", "apiVersion: v2\nname: shop\nversion: 1.0.0\n".to_owned()),
        ("values.yaml", each_component(VALUES).collect()),
        ("templates/_labels.tpl", LABELS.to_owned()),
    ];
    let templates = each_component("templates/NAME.yaml").zip(each_component(DEPLOYMENT));
    let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, text) in fixed.map(|(path, text)| (path.to_owned(), text)).into_iter().chain(templates) {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        tar.append_data(&mut header, format!("shop/{path}"), text.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

fn chart_stages(criterion: &mut Criterion) {
    let (archive, limits) = (archive(), Limits::default());
    let load = || Chart::from_archive(black_box(&archive), &limits).unwrap();
    criterion.bench_function("load", |bencher| bencher.iter(load));

    // Every template is parsed, and none gets past its first line.
    let idle = Release::new("shop", load()).values(chartproof::Values::new().set("off=true"));
    criterion.bench_function("parse", |bencher| bencher.iter(|| Renderer::new().render(&idle).unwrap()));

    let (renderer, release) = (Renderer::new(), Release::new("shop", load()));
    criterion
        .bench_function("render", |bencher| bencher.iter(|| renderer.render(&release).unwrap().to_bytes()));
    criterion.bench_function("all of them", |bencher| {
        bencher.iter(|| Renderer::new().render(&Release::new("shop", load())).unwrap().to_bytes());
    });
}

fn yaml_stages(criterion: &mut Criterion) {
    let values: String = each_component(VALUES).collect();
    let data = yaml::read(values.as_bytes()).unwrap();
    let mut group = criterion.benchmark_group("yaml");
    group.throughput(Throughput::Bytes(values.len() as u64));
    group
        .bench_function("read", |bencher| bencher.iter(|| yaml::read(black_box(values.as_bytes())).unwrap()));
    group.bench_function("head", |bencher| {
        bencher.iter(|| yaml::head(black_box(values.as_bytes()), &yaml::Options::default()).unwrap())
    });
    group.bench_function("write", |bencher| bencher.iter(|| yaml::write(black_box(&data))));
    group.finish();
}

criterion_group! {
    name = stages;
    config = Criterion::default().warm_up_time(Duration::from_secs(1)).measurement_time(Duration::from_secs(3));
    targets = chart_stages, yaml_stages
}
criterion_main!(stages);
