# chartproof golden, version 3
# Name: fact-via-set
# Namespace: default
---
# Source: fact-via-set/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fact-via-set
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: fact-via-set
