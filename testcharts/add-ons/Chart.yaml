apiVersion: v2
name: add-ons
description: Objects that hang on add-ons, which a mock does not serve
version: 1.0.0
