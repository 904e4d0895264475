# chartproof golden, version 2
# Name: shop
# Namespace: default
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
  name: shop
---
# Source: shop/templates/all.yaml
apiVersion: v1
data:
  MAX_TOKENS: (secret settings.MAX_TOKENS)
  credentials: '{"id":"below-credentials"}'
  env: '[{"name":"DB_PASS","value":"(secret env[0].value)"},{"name":"SECRET_KEY_BASE","value":"key-base"}]'
  fixed: 'password: in-the-template'
  host: (secret db.host)
  mine: '"(secret settings.mine)"'
  passwords: '{"alice":"(secret settings.passwords.alice)"}'
  proxy_pass: '"(secret settings.proxy_pass)"'
  replicas: "1"
  url: '"postgres://app:in-the-url@db/app"'
kind: ConfigMap
metadata:
  annotations:
    checksum/pin: (secret)
  name: shop
