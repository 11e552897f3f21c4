name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: .ci/run

  bundle:
    if: github.event_name == 'workflow_dispatch' || github.ref_type == 'tag'
    needs: checks
    strategy:
      fail-fast: false
      matrix:
        # A Linux bundle runs on systems as new as the one that built it, so that is the oldest supported image.
        os: [ubuntu-24.04, windows-2025, macos-26]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y xvfb xdotool
      - run: python packaging/launch.py --bundle
      - if: runner.os == 'Linux'
        run: sudo .venv/bin/python packaging/smoke.py
      - if: runner.os != 'Linux'
        run: python packaging/launch.py --smoke
      - uses: actions/upload-artifact@v7
        with:
          name: Oddsift-${{ runner.os }}
          path: dist/Oddsift-*
          if-no-files-found: error
