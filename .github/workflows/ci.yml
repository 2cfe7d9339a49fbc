name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    name: ${{ matrix.script }}
    # The image has rustup, a C compiler, Java, Maven, Node.js and Python.
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        script: [.ci/run, .ci/install]
    env:
      # The `rust-version` of Cargo.toml. A newer Clippy would bring new lints.
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # Cargo cannot install from a shallow clone.
          fetch-depth: 0
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - name: Keep the downloads of ClickHouse and Kafka
        uses: actions/cache@v4
        with:
          path: ~/.cache/nitrox
          key: ${{ matrix.script }}-${{ hashFiles('src/clickhouse/embedded/library.rs', 'scripts/kafka') }}
      - run: ${{ matrix.script }}
