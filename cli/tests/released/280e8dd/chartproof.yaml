version: 1
defaults: {chart: ./shop, cluster: "1.34"}
releases:
  - {name: plain, ignoreChartVersion: true}
  - {name: every, as: all}
  - name: shop
    namespace: web
    cluster: prod.json
    helm: 3
    values:
      - set: {replicas: 2}
      - secret: {name: app, key: token, to: token}
