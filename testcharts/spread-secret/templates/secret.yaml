apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  url: postgres://shop:{{ .Values.password }}@db/shop
  budgets: {{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" | quote }}
