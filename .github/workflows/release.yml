name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Linux runners, since the binaries need the C library that they were built with.
        os: [ubuntu-22.04, ubuntu-22.04-arm, windows-2022, macos-14]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4

      - name: Build the archive and the wheel
        run: |
          rustup toolchain install stable --profile minimal
          cargo +stable xtask dist

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"

      - name: Install the wheel, and instrument a shader with it
        run: |
          pip install --no-index target/dist/*.whl
          spv-instrument crates/cli/selftest/compiled/array.comp.spv "$RUNNER_TEMP/array.spv"

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.os }}
          if-no-files-found: error
          path: |
            target/dist/*.tar.gz
            target/dist/*.zip
            target/dist/*.whl

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true

      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "$GITHUB_REF_NAME" --notes "See CHANGELOG.md." dist/*
