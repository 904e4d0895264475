apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-upgrade
  annotations:
    helm.sh/hook: post-upgrade
data:
  enabled: "yes"
