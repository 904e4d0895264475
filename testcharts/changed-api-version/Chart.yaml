apiVersion: v2
name: changed-api-version
description: Falls back to an API version that clusters no longer serve
version: 1.0.0
