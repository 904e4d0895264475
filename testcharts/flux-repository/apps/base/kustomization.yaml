resources:
  - shop.yaml
