apiVersion: v2
name: hooks
description: One hook of each sort that tools treat differently
version: 1.0.0
