{{- $served := false }}
{{- range .Capabilities.APIVersions }}
{{- if hasSuffix "/PodDisruptionBudget" . }}{{ $served = true }}{{ end }}
{{- end }}
{{- if $served }}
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
