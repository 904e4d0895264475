# chartproof golden, version 3
# Name: fact-via-library
# Namespace: default
---
# Source: fact-via-library/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fact-via-library
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: fact-via-library
