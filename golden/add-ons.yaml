# chartproof golden, version 3
# Name: add-ons
# Namespace: default
