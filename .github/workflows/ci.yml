name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  part:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        part: [static, test, simulator, slow, interop, alone, browser, faults, package, e2e, oldest]
    # The tests want Debian and root. The kubelet makes namespaces, and its overlay mounts cannot lie on another.
    container:
      image: node:24-bookworm
      options: --privileged --init --volume /tmp
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: chown -R root . && .ci/run ${{ matrix.part }}
