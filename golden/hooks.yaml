# chartproof golden, version 3
# Name: hooks
# Namespace: default
---
# Source: hooks/templates/settings.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  name: hooks-settings
---
# Source: hooks/templates/delete.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  annotations:
    helm.sh/hook: pre-delete
  name: hooks-delete
---
# Source: hooks/templates/install.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
  name: hooks-install
---
# Source: hooks/templates/test.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  annotations:
    helm.sh/hook: test
  name: hooks-test
---
# Source: hooks/templates/upgrade.yaml
apiVersion: v1
data:
  enabled: "yes"
kind: ConfigMap
metadata:
  annotations:
    helm.sh/hook: post-upgrade
  name: hooks-upgrade
