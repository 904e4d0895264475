apiVersion: v2
name: kept-password
description: Keeps a generated password through lookup
version: 1.0.0
