apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-install
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
data:
  enabled: "yes"
