# chartproof golden, version 3
# Name: unit-shop
# Namespace: default
---
# Source: shop/templates/service.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  annotations: {}
  name: unit-shop
---
# Source: shop/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: unit-shop
spec:
  ports:
  - name: http
    port: 80
    targetPort: http
  selector:
    app.kubernetes.io/instance: unit-shop
    app.kubernetes.io/name: shop
---
# Source: shop/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/instance: unit-shop
    app.kubernetes.io/name: shop
  name: unit-shop
  namespace: default
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: unit-shop
      app.kubernetes.io/name: shop
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: unit-shop
        app.kubernetes.io/name: shop
    spec:
      containers:
      - image: example.com/shop:2.4.1
        name: web
        ports:
        - containerPort: 8080
          name: http
