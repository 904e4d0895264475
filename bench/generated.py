"""Charts of any size, each large in one way. A chart is its files by path."""

import io
import json
import tarfile
from collections.abc import Callable
from pathlib import Path

Files = dict[str, str]

OBJECT = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n"


def chart_yaml(name: str) -> str:
    return f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n"


def empty(_: int) -> Files:
    return {"templates/a.yaml": OBJECT.format(name="a")}


def templates(size: int) -> Files:
    """Each template makes one `tpl` call, of a text of its own."""
    call = '  text: {{ tpl "{{ .Release.Name }}-NUMBER" . }}\n'
    return {
        f"templates/t{number}.yaml": OBJECT.format(name=f"t{number}") + call.replace("NUMBER", str(number))
        for number in range(size)
    }


def subcharts(size: int) -> Files:
    """Each has a condition, values, a share of `global` and a named template."""
    names = [f"sub{number}" for number in range(size)]
    entries = "".join(f"- {{name: {name}, version: 1.0.0, condition: {name}.enabled}}\n" for name in names)
    files = {"Chart.yaml": chart_yaml("big") + "dependencies:\n" + entries, "values.yaml": "global: {tier: web}\n"}
    for name in names:
        files[f"charts/{name}/Chart.yaml"] = chart_yaml(name)
        files[f"charts/{name}/values.yaml"] = "enabled: true\nimage: {name: app, tag: one}\n"
        files[f"charts/{name}/templates/_a.tpl"] = '{{ define "' + name + '" }}{{ .Values.global.tier }}{{ end }}'
        files[f"charts/{name}/templates/a.yaml"] = OBJECT.format(name=name) + '  tier: {{ include "' + name + '" . }}\n'
    return files


def values(size: int) -> Files:
    lines = "".join(f"  key{number}: {{image: app-{number}, ports: [80, 443]}}\n" for number in range(size))
    body = "  all: {{ toYaml .Values.items | sha256sum }}\n"
    return {"values.yaml": "items:\n" + lines, "templates/a.yaml": OBJECT.format(name="a") + body}


def output(size: int) -> Files:
    body = (
        "{{- range until "
        + str(size)
        + " }}\n  key{{ . }}: a line of the length that real manifests have\n{{- end }}\n"
    )
    return {"templates/a.yaml": OBJECT.format(name="a") + body}


def objects(size: int) -> Files:
    """Every tenth object shows the value `edition`, so that two renders can differ."""
    body = OBJECT.format(name="c{{ . }}") + "  edition: e{{ if eq (mod . 10) 0 }}{{ $.Values.edition }}{{ end }}\n"
    return {"templates/a.yaml": "{{- range until " + str(size) + " }}\n---\n" + body + "{{- end }}\n"}


HELPERS = """\
{{/* The name of an object, within Kubernetes' limit. */}}
{{- define "big.name" -}}
{{- $name := default .root.Chart.Name .root.Values.nameOverride -}}
{{- if contains $name .root.Release.Name -}}
{{- printf "%s-%s" .root.Release.Name .part | trunc 63 | trimSuffix "-" -}}
{{- else -}}
{{- printf "%s-%s-%s" .root.Release.Name $name .part | trunc 63 | trimSuffix "-" -}}
{{- end -}}
{{- end }}

{{- define "big.selector" -}}
app.kubernetes.io/instance: {{ .root.Release.Name }}
app.kubernetes.io/component: {{ .part | lower | quote }}
{{- end }}

{{- define "big.labels" -}}
{{- $chart := printf "%s-%s" .root.Chart.Name .root.Chart.Version | replace "+" "_" -}}
{{ merge (include "big.selector" . | fromYaml) (dict "helm.sh/chart" $chart) .root.Values.labels | toYaml }}
{{- end }}

{{- define "big.render" -}}
{{- if typeIs "string" .value }}{{ tpl .value .root }}{{ else }}{{ tpl (toYaml .value) .root }}{{ end }}
{{- end }}
"""

PART_VALUES = """\
## @section The settings of PART
##
PART:
  ## @param PART.enabled Whether it is installed at all. The other settings have no effect without it.
  enabled: ENABLED
  replicas: 2
  image:
    repository: example.com/shop/PART
    tag: "1.4.2"  # the chart's appVersion, if it is empty
    pullPolicy: IfNotPresent
  ## Variables for the container. Each value is a template.
  ## env:
  ##   - name: MODE
  ##     value: fast
  env:
    - name: RELEASE
      value: "{{ .Release.Name }}"
  resources:
    limits: {cpu: 500m, memory: 1Gi}
    requests: {}
  ports: {http: 8080, metrics: 9090}
  tolerations: []
  password: ''
  config: |
    listen 8080
    workers 4
"""

PART_TEMPLATE = """\
{{- if .Values.PART.enabled }}
{{- $own := .Values.PART }}{{ $it := dict "root" $ "part" "PART" }}
apiVersion: {{ semverCompare ">=1.9-0" .Capabilities.KubeVersion.Version | ternary "apps/v1" "apps/v1beta2" }}
kind: Deployment
metadata:
  name: {{ include "big.name" $it }}
  labels: {{- include "big.labels" $it | nindent 4 }}
spec:
  replicas: {{ int $own.replicas }}
  selector:
    matchLabels: {{- include "big.selector" $it | nindent 6 }}
  template:
    metadata:
      labels: {{- include "big.labels" $it | nindent 8 }}
      annotations:
        checksum/config: {{ toJson $own | sha256sum }}
    spec:
      {{- with $own.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: main
          image: {{ printf "%s:%s" $own.image.repository (coalesce $own.image.tag .Chart.AppVersion) | quote }}
          env: {{- include "big.render" (dict "root" $ "value" $own.env) | nindent 12 }}
          resources: {{- omit (deepCopy $own.resources) "claims" | toYaml | nindent 12 }}
          ports:
            {{- range $name, $port := $own.ports }}
            - name: {{ regexReplaceAll "[^a-z]" $name "-" }}
              containerPort: {{ $port }}
            {{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "big.name" $it }}
{{- if and (hasKey $own "config") (not (empty $own.config)) (.Capabilities.APIVersions.Has "v1") }}
data:
  config: {{ $own.config | b64enc | quote }}
  password: {{ or $own.password (join "-" (list "no" "password")) | b64enc }}
{{- end }}
{{- end }}
"""

PART_SCHEMA = {"type": "object", "required": ["image"], "properties": {"replicas": {"type": "integer", "minimum": 0}}}


def application(size: int) -> Files:
    """A chart as people publish them: commented values, helpers, a schema, and half of its parts switched off."""
    parts = [f"part{number}" for number in range(size)]
    sections = (PART_VALUES.replace("PART", it).replace("ENABLED", str(n % 2 == 0)) for n, it in enumerate(parts))
    return {f"templates/{part}.yaml": PART_TEMPLATE.replace("PART", part) for part in parts} | {
        "templates/_helpers.tpl": HELPERS,
        "values.yaml": "nameOverride: ''\nlabels: {team: web}\n" + "".join(sections),
        "values.schema.json": json.dumps({"properties": dict.fromkeys(parts, PART_SCHEMA)}, indent=2),
    }


FIELD = """\
              fieldNUMBER:
                description: |-
                  A setting of the operator, with a description of the length that generated definitions have.
                  It goes on over a second line, and has the edition EDITION.
                properties:
                  name: {type: string, pattern: "^[a-z]+$"}
                  ports:
                    items:
                      format: int32
                      type: integer
                    type: array
                required:
                - name
                type: object
"""

DEFINITION = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: shops.example.com}
spec:
  group: example.com
  names: {kind: Shop, plural: shops}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
"""


def operator(size: int) -> Files:
    """An application with a large definition in crds/, and an object of that kind."""
    fields = "".join(FIELD.replace("NUMBER", str(number)) for number in range(size)).replace("EDITION", str(size))
    spec = "".join(f"  field{number}: {{name: web, ports: [80]}}\n" for number in range(0, size, 10))
    shop = "apiVersion: example.com/v1\nkind: Shop\nmetadata: {name: a}\nspec:\n" + spec
    return application(8) | {"crds/shops.yaml": DEFINITION + fields, "templates/shop.yaml": shop}


def growing(start: str, step: str, size: int) -> Files:
    loop = "{{- $all := " + start + " }}{{ range until " + str(size) + " }}{{ $all = " + step + " }}{{ end }}\n"
    return {"templates/a.yaml": loop + OBJECT.format(name="a") + '  size: "{{ len $all }}"\n'}


def append_loop(size: int) -> Files:
    return growing("list", "append $all .", size)


def merge_loop(size: int) -> Files:
    return growing("dict", 'merge (dict (print "k" .) .) $all', size)


def write(parent: Path, shape: Callable[[int], Files], size: int) -> Path:
    """The chart as an archive. In a folder, thousands of tiny files would time the file system."""
    archive = parent / f"{shape.__name__}-{size}.tgz"
    with tarfile.open(archive, "w:gz", format=tarfile.USTAR_FORMAT) as tar:
        for name, text in ({"Chart.yaml": chart_yaml("big")} | shape(size)).items():
            member = tarfile.TarInfo(f"big/{name}")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return archive
