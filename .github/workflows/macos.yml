name: macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  conformance:
    strategy:
      fail-fast: false
      matrix:
        runner: [macos-15, macos-latest]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-java@v5
        with:
          distribution: temurin
          java-version: 25
      - name: Build and run from the checkout
        run: ./berm run -- sh -c 'echo confined'
      - name: Conformance suite
        run: scripts/test-macos --throwaway-machine
      - name: What the profile denied
        if: failure()
        run: log show --last 30m --style compact --predicate 'sender == "Sandbox"' | tail -n 500
