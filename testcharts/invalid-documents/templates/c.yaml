kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-headless
data:
  enabled: "yes"
