apiVersion: v2
name: shop
description: Has helm-unittest suites that use every assertion but the snapshots, and leave the Ingress's TLS untested
version: 1.0.0
appVersion: "2.4.1"
