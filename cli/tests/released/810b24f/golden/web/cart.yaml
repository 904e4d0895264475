# chartproof golden, version 2
# Name: web/cart
# Namespace: web
---
# Source: shop/templates/all.yaml
apiVersion: v1
data:
  host: (secret db.host)
  key: (randAlphaNum 12)
  password: (secret db.password)
  pin: (secret)
kind: Secret
metadata:
  labels:
    helm.toolkit.fluxcd.io/name: cart
    helm.toolkit.fluxcd.io/namespace: web
  name: cart
---
# Source: shop/templates/all.yaml
apiVersion: v1
data:
  beside: '"(secret settings.beside)"'
  env: '[]'
  fixed: 'password: in-the-template'
  host: (secret db.host)
  inline: '"(secret settings.inline)"'
  plain: '"text"'
  referred: '"(secret settings.referred)"'
  replicas: "1"
  upper: '"SUBSTITUTED"'
kind: ConfigMap
metadata:
  annotations:
    checksum/pin: (secret)
  labels:
    helm.toolkit.fluxcd.io/name: cart
    helm.toolkit.fluxcd.io/namespace: web
  name: cart
