apiVersion: v2
name: refuses-offline
description: Fails without a cluster, and loses an object once that is fixed
version: 1.0.0
kubeVersion: ">=1.25.0-0"
