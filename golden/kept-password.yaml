# chartproof golden, version 1
---
# Source: kept-password/templates/secret.yaml
apiVersion: v1
data:
  nonce: (generated)
  password: (generated)
kind: Secret
metadata:
  name: kept-password
