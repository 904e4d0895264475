# chartproof golden, version 3
# Name: spread-secret
# Namespace: default
---
# Source: spread-secret/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: spread-secret
stringData:
  budgets: (sha256 fe0599399edf)
  url: (sha256 59abf2f090cc)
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
