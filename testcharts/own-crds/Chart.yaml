apiVersion: v2
name: own-crds
description: Asks for a kind that its own crds/ folder brings
version: 1.0.0
