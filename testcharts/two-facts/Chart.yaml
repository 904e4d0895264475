apiVersion: v2
name: two-facts
description: An object that needs an API and a Kubernetes version at once
version: 1.0.0
