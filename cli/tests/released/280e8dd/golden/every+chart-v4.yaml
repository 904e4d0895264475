# chartproof golden, version 1
---
# Source: shop/crds/widgets.yaml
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
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
# Source: shop/templates/all.yaml
apiVersion: v1
data:
  ca.crt: (sha256 ce08fe54322c)
  key: (generated)
  password: (sha256 b319c58f9b12)
kind: Secret
metadata:
  name: every
---
# Source: shop/templates/all.yaml
apiVersion: v1
data:
  backup: s3:(generated)
  bundle: '{"ca":"-----BEGIN CERTIFICATE-----\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\n-----END
    CERTIFICATE-----\n"}'
  replicas: "1"
  token: t=
kind: ConfigMap
metadata:
  labels:
    helm.sh/chart: shop-1.0.0
  name: every
