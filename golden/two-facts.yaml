# chartproof golden, version 3
# Name: two-facts
# Namespace: default
---
# Source: two-facts/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: two-facts
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: two-facts
