name: Bundles

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions: {}

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu, since a bundle needs the C library of the system that built it.
        system: [ubuntu-22.04, macos-15, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Build, open the window and pack
        run: python packaging/bundle.py --archive
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: corral-${{ runner.os }}
          path: dist/release/
          if-no-files-found: error

  test:
    needs: build
    # Its own Python is new enough to be the host that the tests deploy to.
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: corral-Linux
          path: dist
      - run: tar -xzf dist/corral-*.tar.gz -C dist
      - name: Test the bundle, with root to make a host and an ordinary user
        run: sudo python3 packaging/install.py test -n0 tests/bundle

  # Apart from the builds, so that no dependency's code runs with the right to sign.
  attest:
    needs: test
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      attestations: write
      contents: read
      id-token: write
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: corral-*
          merge-multiple: true
      - run: cat -- *.sha256 | tee SHA256SUMS | sha256sum --check --strict
      - uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32 # v4.1.0
        with:
          subject-checksums: SHA256SUMS
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: SHA256SUMS
          path: SHA256SUMS
