# chartproof golden, version 3
# Name: upgrade-only
# Namespace: default
---
# Source: upgrade-only/templates/settings.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  name: upgrade-only-settings
