# chartproof golden, version 1
---
# Source: generated-values/templates/secret.yaml
apiVersion: v1
data:
  ca.crt: (sha256 ce08fe54322c)
  password: (generated)
kind: Secret
metadata:
  name: generated-values
---
# Source: generated-values/templates/settings.yaml
apiVersion: v1
data:
  deployed: (generated):(generated):(generated)
  digest: (generated)
  id: (generated)
kind: ConfigMap
metadata:
  name: generated-values-settings
