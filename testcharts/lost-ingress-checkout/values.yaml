replicas: 2

image:
  repository: registry.example.com/shop
  tag: ""

service:
  port: 80

ingress:
  enabled: true
  className: nginx
  host: shop.example.com
