apiVersion: v2
name: extra-object
description: Asks for a removed API version, which Helm's own list still holds
version: 1.0.0
