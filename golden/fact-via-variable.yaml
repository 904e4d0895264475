# chartproof golden, version 3
# Name: fact-via-variable
# Namespace: default
---
# Source: fact-via-variable/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fact-via-variable
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: fact-via-variable
