{{- $apis := .Capabilities.APIVersions }}
{{- $served := $apis.Has "policy/v1/PodDisruptionBudget" }}
{{- $wanted := and $served true }}
{{- if $wanted }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: {{ .Release.Name }}
{{- end }}
