apiVersion: v2
name: fact-via-tpl
description: The check is written in a value, and run by tpl
version: 1.0.0
