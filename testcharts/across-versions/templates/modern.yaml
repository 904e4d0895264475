{{- if semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-modern
data:
  enabled: "yes"
{{- end }}
