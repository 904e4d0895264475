# chartproof golden, version 1
---
# Source: upgrade-only/templates/settings.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  name: upgrade-only-settings
