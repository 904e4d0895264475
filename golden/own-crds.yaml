# chartproof golden, version 3
# Name: own-crds
# Namespace: default
---
# Source: own-crds/crds/widgets.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  names:
    kind: Widget
    plural: widgets
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema: (sha256 28927a57c722)
    served: true
    storage: true
---
# Source: own-crds/templates/widget.yaml
apiVersion: example.com/v1
kind: Widget
metadata:
  name: own-crds
