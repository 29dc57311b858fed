#!/usr/bin/env bash
# Builds a binary that needs no shared library, and prints its path.
#
# Usage: packaging/static.sh
set -euo pipefail
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-target}
# Naming the platform keeps the flag away from build scripts and macros.
platform=$(rustc --print host-tuple)
RUSTFLAGS="${RUSTFLAGS:-} -C target-feature=+crt-static" \
  cargo build --release --locked --target "$platform" --target-dir "$target"
install -D "$target/$platform/release/hustings" "$target/packages/hustings-$platform-static"
realpath "$target/packages/hustings-$platform-static"
