# chartproof golden, version 3
# Name: lost-builtin-kind
# Namespace: default
---
# Source: lost-builtin-kind/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: lost-builtin-kind
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: lost-builtin-kind
