{{- /* The condition is a template itself. */}}
{{- $answer := tpl .Values.condition . }}
{{- if eq $answer "true" }}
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
