# `helm plugin install PATH_OR_GIT_URL` makes `helm chartproof …` run the chartproof that is on the PATH.
name: chartproof
version: 0.1.0
usage: find what each way of installing a chart loses
description: Renders charts as Helm does, compares the ways of installing them, and names the line behind each difference.
platformCommand:
  - command: chartproof
