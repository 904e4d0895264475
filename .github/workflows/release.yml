name: release
on:
  push:
    tags: ["v*"]

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  build:
    needs: ci
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-latest, target: aarch64-apple-darwin}
          - {runner: macos-latest, target: x86_64-apple-darwin}
          - {runner: windows-latest, target: x86_64-pc-windows-msvc}
    runs-on: ${{ matrix.runner }}
    defaults:
      run: {shell: bash}
    env:
      TARGET: ${{ matrix.target }}
      AWS_LC_SYS_PREBUILT_NASM: "1"
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable && rustup default stable && rustup target add "$TARGET" && rustup component add llvm-tools
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - uses: actions/setup-node@v4
        with: {node-version: 22}
      - run: scripts/dist "$TARGET"
      - name: Run the main job
        run: target/dist/chartproof test
      - name: Pack
        run: |
          name="chartproof-$GITHUB_REF_NAME-$TARGET"
          program=chartproof
          [[ $RUNNER_OS != Windows ]] || program=chartproof.exe
          mkdir "$name"
          cp "target/dist/$program" LICENSE README.md "$name"
          tar czf "$name.tar.gz" "$name"
          pip install --constraint clients/python/requirements-dev.txt build hatchling wheel
          npm ci --prefix clients/node --ignore-scripts
          python scripts/pack-clients "target/dist/$program" "$TARGET" packed
          # The npm package without a binary is the same on every platform, so one job hands it in.
          [[ $TARGET == x86_64-unknown-linux-gnu ]] || rm packed/chartproof-[0-9]*.tgz
          mv "$name.tar.gz" packed
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.target }}", path: packed, if-no-files-found: error}

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions: {contents: write}
    steps:
      - uses: actions/download-artifact@v4
        with: {merge-multiple: true}
      - run: sha256sum -- chartproof-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes -- chartproof-* SHA256SUMS
        env: {GH_TOKEN: "${{ github.token }}"}
