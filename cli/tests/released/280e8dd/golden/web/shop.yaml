# chartproof golden, version 1
---
# Source: shop/templates/all.yaml
apiVersion: v1
data:
  ca.crt: (sha256 ce08fe54322c)
  key: (secret)
  password: (sha256 b319c58f9b12)
kind: Secret
metadata:
  name: shop
---
# Source: shop/templates/all.yaml
apiVersion: v1
data:
  backup: s3:(generated)
  bundle: '{"ca":"-----BEGIN CERTIFICATE-----\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\(generated)\n-----END
    CERTIFICATE-----\n"}'
  replicas: "2"
  token: t=(secret)
kind: ConfigMap
metadata:
  labels:
    helm.sh/chart: shop-1.0.0
  name: shop
