# Budgets: {{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
data:
  enabled: "yes"
