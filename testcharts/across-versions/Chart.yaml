apiVersion: v2
name: across-versions
description: Objects that appear, vanish and stop being served as Kubernetes moves on
version: 1.0.0
