{{- if .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}{{ $unused := randAlphaNum 20 }}{{ end }}
{{- $authority := genCA "example" 365 }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
data:
  password: {{ randAlphaNum 20 | b64enc }}
  ca.crt: {{ $authority.Cert | b64enc }}
