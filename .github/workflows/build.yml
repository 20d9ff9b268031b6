name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2022, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      FEWSHOT_DEVICE: cpu # the Macs have no GPU that torch can use
      FEWSHOT_TEST_SHARE: \\localhost\C$
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: .ci/run
        if: runner.os == 'Linux'
      - run: python start.py test
        if: runner.os != 'Linux'

  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          # A bundle needs the glibc that it was built on, so take the oldest runner. Its conda gives a CPU torch.
          - { os: ubuntu-24.04, python: .venv/bin/python, program: dist/linux/Fewshot/fewshot }
          - { os: windows-2022, python: .venv/Scripts/python, program: dist/windows/Fewshot/fewshot.exe }
          - { os: macos-15, python: .venv/bin/python, program: dist/macos/Fewshot.app/Contents/MacOS/fewshot }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    env:
      FEWSHOT_DEVICE: cpu
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: |
          choco install nsis --no-progress
          echo 'C:\Program Files (x86)\NSIS' >> "$GITHUB_PATH"
      - run: python start.py install
      - name: Build, and run the self-test
        run: ${{ runner.os == 'Linux' && 'xvfb-run --auto-servernum' || '' }} python start.py bundle
      - name: Test the bundle's commands
        run: ${{ matrix.python }} -m pytest tests/workflows/test_bundle.py
        env:
          FEWSHOT_BUNDLE: ${{ matrix.program }}
      - uses: actions/upload-artifact@v4
        with:
          name: fewshot-${{ runner.os }}
          path: |
            dist/linux/*.deb
            dist/windows/*-setup.exe
            dist/macos/*.dmg
          compression-level: 0
          if-no-files-found: error
