{{- if contains "cilium.io" (join " " .Capabilities.APIVersions) }}
apiVersion: cilium.io/v2
kind: CiliumNetworkPolicy
metadata:
  name: {{ .Release.Name }}
{{- end }}
