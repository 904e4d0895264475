apiVersion: v2
name: generated-values
description: Random values, certificates, the time and checksums over them
version: 1.0.0
