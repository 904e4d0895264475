apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-delete
  annotations:
    helm.sh/hook: pre-delete
data:
  enabled: "yes"
