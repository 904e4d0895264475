# chartproof golden, version 3
# Name: fact-via-tpl
# Namespace: default
---
# Source: fact-via-tpl/templates/budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: fact-via-tpl
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app: fact-via-tpl
