#!/usr/bin/env bash
# Measures the demo and its dashboard in Chromium, in about seven minutes. See docs/benchmarks.md.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh

need_rust
apt_install chromium chromium-driver curl util-linux
cargo build --locked --release
HUSTINGS_BINARY=$PWD/target/release/hustings \
  cargo test --workspace --all-features --locked --test it -- --ignored --nocapture --exact lab::figures::figures
