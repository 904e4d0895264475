apiVersion: v2
name: invalid-documents
description: A document without an apiVersion, and one object defined twice
version: 1.0.0
