# For a tag such as v1.2.3, builds the command and the wheel for each system, and attaches them to the release.
# Started by hand, it only builds and tries them.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  build:
    name: ${{ matrix.target }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-latest, target: aarch64-apple-darwin }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: windows-latest, target: x86_64-pc-windows-msvc }
    env:
      TARGET: ${{ matrix.target }}
      COMMAND: ${{ github.workspace }}/target/${{ matrix.target }}/release/linkwise
      CARGO_PROFILE_RELEASE_STRIP: symbols
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -qxF "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal

      # Zig links against an old glibc, so that the programs also run on systems older than the runner.
      - name: Build for glibc 2.28
        if: runner.os == 'Linux'
        run: |
          python -m pip install 'maturin[zig]>=1.9.4,<2' cargo-zigbuild
          cargo zigbuild --release --locked --package linkwise-cli --target "$TARGET.2.28"
          maturin build --release --target "$TARGET" --zig --compatibility manylinux_2_28 --out dist
      - name: Build
        if: runner.os != 'Linux'
        env:
          # Users then need not install Visual C++'s runtime.
          CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
        run: |
          python -m pip install 'maturin>=1.9.4,<2'
          cargo build --release --locked --package linkwise-cli --target "$TARGET"
          maturin build --release --target "$TARGET" --out dist

      - name: Try the command and the wheel
        run: |
          scripts/try-installed "$COMMAND"
          python -m pip install dist/*.whl
          scripts/try-installed linkwise python
      - name: Pack the command
        run: |
          folder=linkwise-$TARGET
          mkdir "$folder"
          cp README.md LICENSE-APACHE LICENSE-MIT "$folder"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "$COMMAND.exe" "$folder"
            python -m zipfile --create "dist/$folder.zip" "$folder"
          else
            cp "$COMMAND" "$folder"
            tar -czf "dist/$folder.tar.gz" "$folder"
          fi
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: dist
          if-no-files-found: error

  # The only job that may write, and it runs none of the project's code.
  publish:
    if: github.event_name == 'push'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          merge-multiple: true
      - name: Attach the files to the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- linkwise* > SHA256SUMS
          gh release view "$GITHUB_REF_NAME" > /dev/null || gh release create "$GITHUB_REF_NAME" --verify-tag --notes "See CHANGELOG.md."
          gh release upload "$GITHUB_REF_NAME" --clobber linkwise* SHA256SUMS
