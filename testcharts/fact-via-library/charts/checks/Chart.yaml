apiVersion: v2
name: checks
type: library
version: 1.0.0
