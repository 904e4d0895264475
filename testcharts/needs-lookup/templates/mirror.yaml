{{- if lookup "v1" "Namespace" "" "kube-system" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-mirror
data:
  enabled: "yes"
{{- end }}
