# chartproof golden, version 1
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
