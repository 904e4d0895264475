apiVersion: v2
name: fact-via-library
description: The deciding check is in a library subchart, two includes away
version: 1.0.0
dependencies:
  - name: checks
    version: 1.0.0
