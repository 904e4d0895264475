# chartproof golden, version 3
# Name: kept-password
# Namespace: default
---
# Source: kept-password/templates/secret.yaml
apiVersion: v1
data:
  nonce: (randAlphaNum 20)
  password: (randAlphaNum 20)
kind: Secret
metadata:
  name: kept-password
