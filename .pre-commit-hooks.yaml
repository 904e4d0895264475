- id: chartproof-test
  name: chartproof test
  description: Checks the releases of chartproof.yaml against their goldens.
  entry: chartproof test
  language: system
  pass_filenames: false
  always_run: true
- id: chartproof-compare
  name: chartproof compare
  description: Finds what each release's way of installing loses against helm install.
  entry: chartproof compare
  language: system
  pass_filenames: false
  always_run: true
