apiVersion: v2
name: fact-via-set
description: One template stores the answer in the values, and another uses it
version: 1.0.0
