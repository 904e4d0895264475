resources:
  - ../base
  - orders.yaml
patches:
  - path: shop.yaml
