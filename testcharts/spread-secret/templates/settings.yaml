{{- $served := .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}
{{- if and .Values.refuse (not $served) }}
{{- fail (printf "cannot use %s or %s" .Values.password (upper .Values.token)) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
data:
  config: |
    budgets: {{ $served }}
    password: {{ .Values.password }}
    token: {{ .Values.token }}
  {{- if $served }}
  header: Basic {{ printf "shop:%s" .Values.password | b64enc }}
  shouted: {{ upper .Values.token | quote }}
  {{- end }}
