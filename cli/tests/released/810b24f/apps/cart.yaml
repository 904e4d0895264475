apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cart, namespace: web}
spec:
  interval: 1h
  chart:
    spec: {chart: ./shop, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}
  valuesFrom: [{kind: ConfigMap, name: cart}]
  values:
    settings: {inline: "db://app:${X}@db", upper: "${X^^}", plain: text}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: cart, namespace: web}
data:
  values.yaml: |
    settings: {referred: "${X}", beside: text}
