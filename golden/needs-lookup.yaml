# chartproof golden, version 3
# Name: needs-lookup
# Namespace: default
