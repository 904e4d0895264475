apiVersion: v2
name: needs-lookup
description: An object that depends on what the cluster holds
version: 1.0.0
