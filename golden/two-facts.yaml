# chartproof golden, version 1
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
