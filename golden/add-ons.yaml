# chartproof golden, version 1
