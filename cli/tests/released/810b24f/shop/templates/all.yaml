{{- if ne (trunc 3 .Values.pin) "Ses" }}{{ fail "no stand-in will do" }}{{ end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ b64enc .Values.db.password }}
  host: {{ b64enc .Values.db.host }}
  pin: {{ b64enc .Values.pin }}
  key: {{ randAlphaNum 12 | b64enc }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  annotations: {checksum/pin: {{ sha256sum .Values.pin }}}
data:
  host: {{ .Values.db.host }}
  env: {{ toJson .Values.env | quote }}
  fixed: "password: in-the-template"
  {{- range $key, $value := .Values.settings }}
  {{ $key }}: {{ toJson $value | quote }}
  {{- end }}
