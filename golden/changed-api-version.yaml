# chartproof golden, version 3
# Name: changed-api-version
# Namespace: default
---
# Source: changed-api-version/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: changed-api-version
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: changed-api-version
