{{- if .Capabilities.APIVersions.Has "policy/v1beta1" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-legacy
data:
  enabled: "yes"
{{- end }}
