{{- $scaler := .Capabilities.APIVersions.Has "keda.sh/v1alpha1" }}
{{- $metrics := .Capabilities.APIVersions.Has "monitoring.coreos.com/v1" }}
{{- if and $scaler $metrics }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ .Release.Name }}
{{- end }}
