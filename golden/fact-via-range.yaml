# chartproof golden, version 3
# Name: fact-via-range
# Namespace: default
---
# Source: fact-via-range/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fact-via-range
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: fact-via-range
