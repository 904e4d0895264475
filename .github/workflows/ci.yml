name: ci
on:
  pull_request:
  push:
    branches: [main]
  workflow_call:

permissions: {contents: read}

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95.0 --profile default && rustup default 1.95.0
      - uses: Swatinem/rust-cache@v2
      - run: .ci/check
        shell: bash -el {0}
