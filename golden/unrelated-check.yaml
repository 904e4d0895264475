# chartproof golden, version 3
# Name: unrelated-check
# Namespace: default
---
# Source: unrelated-check/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: unrelated-check
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: unrelated-check
---
# Source: unrelated-check/templates/settings.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  name: unrelated-check-settings
