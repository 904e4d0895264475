{{- if .Capabilities.APIVersions.Has "cert-manager.io/v1" }}
{{- if .Capabilities.APIVersions.Has "cert-manager.io/v1/Certificate" }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ .Release.Name }}
{{- end }}
{{- end }}
