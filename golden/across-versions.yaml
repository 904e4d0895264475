# chartproof golden, version 3
# Name: across-versions
# Namespace: default
---
# Source: across-versions/templates/modern.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  name: across-versions-modern
---
# Source: across-versions/templates/cleanup.yaml
apiVersion: batch/v1beta1
kind: CronJob
metadata:
  name: across-versions
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers:
          - image: registry.example.com/cleanup:1
            name: cleanup
          restartPolicy: Never
  schedule: '@daily'
