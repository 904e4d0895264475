# chartproof golden, version 1
---
# Source: extra-object/templates/settings.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  name: extra-object-settings
