# chartproof golden, version 1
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
