# chartproof golden, version 3
# Name: lost-ingress-checkout
# Namespace: default
---
# Source: shop/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  labels:
    app.kubernetes.io/instance: lost-ingress-checkout
    app.kubernetes.io/name: shop
    app.kubernetes.io/version: 2.4.1
    helm.sh/chart: shop-1.0.0
  name: lost-ingress-checkout-shop
  namespace: default
spec:
  ports:
  - name: http
    port: 80
    targetPort: http
  selector:
    app.kubernetes.io/instance: lost-ingress-checkout
    app.kubernetes.io/name: shop
---
# Source: shop/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  labels:
    app.kubernetes.io/instance: lost-ingress-checkout
    app.kubernetes.io/name: shop
    app.kubernetes.io/version: 2.4.1
    helm.sh/chart: shop-1.0.0
  name: lost-ingress-checkout-shop
  namespace: default
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/instance: lost-ingress-checkout
      app.kubernetes.io/name: shop
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: lost-ingress-checkout
        app.kubernetes.io/name: shop
        app.kubernetes.io/version: 2.4.1
        helm.sh/chart: shop-1.0.0
    spec:
      containers:
      - image: registry.example.com/shop:2.4.1
        name: shop
        ports:
        - containerPort: 8080
          name: http
---
# Source: shop/templates/ingress.yaml
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  labels:
    app.kubernetes.io/instance: lost-ingress-checkout
    app.kubernetes.io/name: shop
    app.kubernetes.io/version: 2.4.1
    helm.sh/chart: shop-1.0.0
  name: lost-ingress-checkout-shop
  namespace: default
spec:
  ingressClassName: nginx
  rules:
  - host: shop.example.com
    http:
      paths:
      - backend:
          service:
            name: lost-ingress-checkout-shop
            port:
              number: 80
        path: /
        pathType: Prefix
