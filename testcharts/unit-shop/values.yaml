replicas: 2
image:
  repository: example.com/shop
  tag: ""
env: {}
ingress:
  enabled: false
  host: ""
  tlsSecret: ""
