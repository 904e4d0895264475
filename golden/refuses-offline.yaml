# chartproof golden, version 3
# Name: refuses-offline
# Namespace: default
---
# Source: refuses-offline/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: refuses-offline
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: refuses-offline
