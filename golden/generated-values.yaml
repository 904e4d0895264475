# chartproof golden, version 3
# Name: generated-values
# Namespace: default
---
# Source: generated-values/templates/secret.yaml
apiVersion: v1
data:
  ca.crt: (genCA "example" 365).Cert
  password: (randAlphaNum 20)
kind: Secret
metadata:
  name: generated-values
---
# Source: generated-values/templates/settings.yaml
apiVersion: v1
data:
  deployed: (date "2006-01-02T15:04:05" (now))
  digest: '(sha256sum #64463025fc11)'
  id: (uuidv4)
kind: ConfigMap
metadata:
  name: generated-values-settings
