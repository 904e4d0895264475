apiVersion: v2
name: spread-secret
description: Puts a password in a Secret, and in other places too
version: 1.0.0
