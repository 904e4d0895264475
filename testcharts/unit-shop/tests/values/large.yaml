replicas: 5
env:
  LOG: debug
  REGION: eu
