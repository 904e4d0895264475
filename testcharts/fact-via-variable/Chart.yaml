apiVersion: v2
name: fact-via-variable
description: The answer is kept in a variable, and used further down
version: 1.0.0
