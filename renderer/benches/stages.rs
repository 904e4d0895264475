//! The hot stages of a render, one by one: `cargo bench --bench stages`.

use std::hint::black_box;

use chartproof::{Chart, Limits, Release, Renderer};
use chartproof_gocompat::yaml;
use divan::Bencher;
use divan::counter::BytesCount;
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

fn load(archive: &[u8]) -> Chart {
    Chart::from_archive(black_box(archive), &Limits::default()).unwrap()
}

#[divan::bench]
fn chart_load(bencher: Bencher) {
    let archive = archive();
    bencher.bench(|| load(&archive));
}

/// Every template is parsed, and none gets past its first line.
#[divan::bench]
fn chart_parse(bencher: Bencher) {
    let idle = Release::new("shop", load(&archive())).values(chartproof::Values::new().set("off=true"));
    bencher.bench(|| Renderer::new().render(&idle).unwrap());
}

#[divan::bench]
fn chart_render(bencher: Bencher) {
    let (renderer, release) = (Renderer::new(), Release::new("shop", load(&archive())));
    bencher.bench(|| renderer.render(&release).unwrap().to_bytes());
}

#[divan::bench]
fn chart_all_stages(bencher: Bencher) {
    let archive = archive();
    bencher.bench(|| Renderer::new().render(&Release::new("shop", load(&archive))).unwrap().to_bytes());
}

fn on_values<T>(bencher: Bencher, work: impl Fn(&[u8]) -> T + Sync) {
    let values: String = each_component(VALUES).collect();
    bencher.counter(BytesCount::of_str(&values)).bench(|| work(black_box(values.as_bytes())));
}

#[divan::bench]
fn yaml_read(bencher: Bencher) {
    on_values(bencher, |text| yaml::read(text).unwrap());
}

#[divan::bench]
fn yaml_head(bencher: Bencher) {
    on_values(bencher, |text| yaml::head(text, &yaml::Options::default()).unwrap());
}

#[divan::bench]
fn yaml_write(bencher: Bencher) {
    let data = yaml::read(each_component(VALUES).collect::<String>().as_bytes()).unwrap();
    on_values(bencher, |_| yaml::write(black_box(&data)));
}

fn main() {
    divan::main();
}
