# chartproof golden, version 1
---
# Source: own-crds/templates/widget.yaml
apiVersion: example.com/v1
kind: Widget
metadata:
  name: own-crds
