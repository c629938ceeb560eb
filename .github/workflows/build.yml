# Checks every change. For a tag such as v1.2.3, it also builds each platform, tries it there, and publishes a release.
name: build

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

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  check:
    runs-on: ubuntu-24.04
    # The checks install Debian's packages, mount shares and make network namespaces.
    container:
      image: rust:1.95-bookworm
      options: --privileged --init
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: apt-get update && apt-get install --yes --no-install-recommends python3-venv
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --component clippy,rustfmt
      - run: .ci/run

  package:
    if: github.ref_type == 'tag' || github.event_name == 'workflow_dispatch'
    strategy:
      fail-fast: false
      matrix:
        include:
          # With no platform it builds for the runner, and makes a .deb too.
          - { runner: ubuntu-22.04, platform: "" }
          - { runner: ubuntu-22.04-arm, platform: "" }
          - { runner: ubuntu-24.04, platform: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, platform: aarch64-unknown-linux-musl }
          - { runner: windows-2025, platform: x86_64-pc-windows-msvc }
          - { runner: macos-15, platform: aarch64-apple-darwin }
          - { runner: macos-15-intel, platform: x86_64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal ${PLATFORM:+--target "$PLATFORM"}
      - if: endsWith(matrix.platform, '-musl')
        run: pip install cargo-zigbuild==0.24.1 ziglang==0.17.1
      - run: deploy/package "$PLATFORM"
      - name: Do the main job from the tarball
        run: |
          mkdir unpacked
          tar -xzf target/dist/*.tar.gz -C unpacked --strip-components 1
          python tests/platforms/smoke.py unpacked --restarts 20 --model sentence-transformers/all-MiniLM-L6-v2
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [check, package]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum ymem* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
