# chartproof golden, version 2
# Name: needs-lookup
# Namespace: default
