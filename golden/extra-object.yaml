# chartproof golden, version 3
# Name: extra-object
# Namespace: default
---
# Source: extra-object/templates/settings.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  name: extra-object-settings
