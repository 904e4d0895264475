# chartproof golden, version 2
# Name: add-ons
# Namespace: default
