# chartproof golden, version 3
# Name: invalid-documents
# Namespace: default
---
# Source: invalid-documents/templates/a.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  name: invalid-documents-twice
---
# Source: invalid-documents/templates/b.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  name: invalid-documents-twice
---
# Source: invalid-documents/templates/c.yaml
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  name: invalid-documents-headless
