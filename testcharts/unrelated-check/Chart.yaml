apiVersion: v2
name: unrelated-check
description: Other checks, one of them of the same API, decide nothing
version: 1.0.0
