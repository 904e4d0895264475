apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
data:
  id: {{ uuidv4 }}
  deployed: {{ now | date "2006-01-02T15:04:05" | quote }}
  digest: {{ include (print .Template.BasePath "/secret.yaml") . | sha256sum | quote }}
