"""A chart around `generated.application`, with the other things that published charts commonly have."""

import json

import generated
from generated import Files

CHART = """\
apiVersion: v2
name: store
version: 2.1.0
appVersion: 1.4.2
description: A shop, and what it runs on.
kubeVersion: ">=1.23.0-0"
keywords: [shop, web]
maintainers: [{name: The shop's team, url: "https://example.com"}]
annotations: {category: Commerce}
dependencies:
  - {name: big, version: 1.x.x, repository: "oci://example.com/charts", condition: big.enabled, tags: [parts]}
  - {name: big, version: 1.x.x, repository: "oci://example.com/charts", condition: spare.enabled, alias: spare}
"""

LOCK = """\
dependencies:
  - {name: big, repository: "oci://example.com/charts", version: 1.0.0}
digest: sha256:0000
generated: "2020-02-02T10:20:30.123456789+01:00"
"""

VALUES = """\
---
global: {registry: example.com, pullSecrets: [one, two]}
big: {enabled: true}
spare: {enabled: false}
image: shop/front:1.4.2
ratio: 0.25
labels: &labels
  team: web
  tier: front
podLabels:
  <<: *labels
  track: null
hosts: [shop.example.com, www.example.com]
welcome: >-
  Welcome to
  {{ .Release.Name }}.
"""

SCHEMA = {
    "$schema": "http://json-schema.org/draft-07/schema#",
    "type": "object",
    "definitions": {"host": {"type": "string", "pattern": "^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$"}},
    "properties": {
        "hosts": {"type": "array", "items": {"$ref": "#/definitions/host"}, "uniqueItems": True},
        "ratio": {"oneOf": [{"type": "number", "maximum": 1}, {"enum": ["all", "none"]}]},
        "labels": {"patternProperties": {"^t": {"type": ["string", "null"]}}, "additionalProperties": False},
    },
}

HELPERS = """\
{{- define "store.name" }}{{ print .Release.Name "-" (base .Template.Name | trimAll ".yaml") | substr 0 63 }}{{ end }}

{{- define "store.labels" -}}
{{- $labels := mergeOverwrite (dict) (pick .Values.labels "team") .Values.podLabels }}
{{- $_ := set $labels "version" (regexFind "[0-9]+(\\\\.[0-9]+)*|latest" .Chart.AppVersion) }}
{{- toYaml (unset $labels "track") }}
{{- end }}

{{- define "store.password" -}}
{{- $old := (lookup "v1" "Secret" .Release.Namespace "store").data | default dict }}
{{- get $old "password" | b64dec | default (print (randAlphaNum 10) (randAlpha 2) (randNumeric 2) | shuffle) }}
{{- end }}
"""

SETTINGS = """\
{{- if ne (len .Values.hosts) (len (uniq .Values.hosts)) }}{{ fail "a host is listed twice" }}{{ end }}
{{- $secrets := list }}
{{- range concat .Values.global.pullSecrets (list "three") }}
{{- if and (kindIs "string" .) (not (has . $secrets)) }}{{ $secrets = append $secrets . }}{{ end }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ template "store.name" . }}
  labels:
{{ include "store.labels" . | indent 4 }}
  annotations:
    checksum/secret: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum }}
data:
  welcome: {{ tpl .Values.welcome . | trim | squote }}
  host: {{ required "name a host" (first .Values.hosts) | upper }}
  name: {{ index (splitList ":" .Values.image) 0 | trimPrefix "shop/" }}
  tag: {{ regexReplaceAllLiteral "[+]" (split ":" .Values.image)._1 "_" | quote }}
  keys: {{ keys .Values.labels | sortAlpha | reverse | compact | join "," }}
  secrets: {{ cat "from" (last $secrets) | toString }}
  pods: {{ toJson .Values.podLabels | quote }}
  ratio: "{{ .Values.ratio }}"
  year: {{ now | date "2006" | quote }}
  {{- if and (gt (semver .Chart.Version).Major 1) (regexMatch "^v?1" .Capabilities.KubeVersion.Version) }}
  {{- range $at := until 3 }}
  peer{{ add $at 1 }}: {{ if eq $at 0 }}first{{ else if lt $at 2 }}next{{ else }}p{{ sub (int64 $at) 1 }}{{ end }}
  {{- end }}
  {{- end }}
  {{- (.Files.Glob "files/*.conf").AsConfig | nindent 2 }}
  copy: {{ .Files.Get "files/site.conf" | hasPrefix "listen" | quote }}
"""

SECRET = """\
apiVersion: v1
kind: Secret
metadata:
  name: {{ template "store.name" . }}
  annotations: {helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-1"}
data:
  password: {{ include "store.password" . | b64enc | quote }}
"""


def umbrella(size: int) -> Files:
    below = {"Chart.yaml": generated.chart_yaml("big")} | generated.application(size)
    return {f"charts/big/{name}": text for name, text in below.items()} | {
        "Chart.yaml": CHART,
        "Chart.lock": LOCK,
        "values.yaml": VALUES,
        "values.schema.json": json.dumps(SCHEMA, indent=2),
        "files/site.conf": "listen 8080\n",
        "templates/_helpers.tpl": HELPERS,
        "templates/settings.yaml": SETTINGS,
        "templates/secret.yaml": SECRET,
        "templates/NOTES.txt": "Open https://{{ first .Values.hosts }}.\n",
    }
