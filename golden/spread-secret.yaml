# chartproof golden, version 1
---
# Source: spread-secret/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: spread-secret
stringData:
  budgets: (sha256 00aad5a34f26)
  url: (sha256 b855ad7a0e4a)
---
# Source: spread-secret/templates/settings.yaml
apiVersion: v1
data:
  config: "budgets: true\npassword: \ntoken: \n"
  header: Basic c2hvcDo=
  shouted: ""
kind: ConfigMap
metadata:
  name: spread-secret-settings
