apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: apps
  namespace: flux-system
spec:
  interval: 1h
  sourceRef: {kind: GitRepository, name: flux-system}
  path: ./apps/staging
  prune: true
  targetNamespace: web
  postBuild:
    substitute:
      DOMAIN: staging.example.com
