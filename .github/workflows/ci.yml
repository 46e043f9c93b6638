name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 5 * * *" # Claude Code has a release on most days
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    if: github.event_name != 'schedule'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 } # some tests run the first release
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: sudo apt-get update && sudo apt-get install -y tmux jq parallel bubblewrap socat
      - run: .ci/run

  macos:
    if: github.event_name != 'schedule'
    runs-on: macos-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 } # some tests run the first release
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: brew install tmux jq parallel
      - run: make test

  all-tests:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, install: sudo apt-get update && sudo apt-get install -y }
          - { os: macos-latest, install: brew install }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 } # some tests run the first release
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: ${{ matrix.install }} tmux jq parallel
      - run: make test-all

  newest-claude-code:
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with: { fetch-depth: 0 } # some tests run the first release
      - uses: actions/setup-python@v5
        with: { python-version: "3.11" }
      - run: sudo apt-get update && sudo apt-get install -y tmux jq parallel
      - run: make test-release VERSION=latest # tests/e2e/surface fails here on a name that our table lacks
