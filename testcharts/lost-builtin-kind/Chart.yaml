apiVersion: v2
name: lost-builtin-kind
description: Asks for a kind, which Helm's own list of APIs never holds
version: 1.0.0
