apiVersion: v2
name: fact-via-range
description: Walks the list of APIs instead of asking Has
version: 1.0.0
