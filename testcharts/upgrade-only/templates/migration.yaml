{{- if .Release.IsUpgrade }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-migration
data:
  enabled: "yes"
{{- end }}
