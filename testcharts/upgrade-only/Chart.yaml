apiVersion: v2
name: upgrade-only
description: An object that only an upgrade creates
version: 1.0.0
