#!/usr/bin/env bash
# Installs the peers, builds hustings, and runs the benchmark. See docs/benchmarks.md.
#
# Usage: scripts/bench.sh [SECTION...] [OPTION...]; --help lists them.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh

need_rust
apt_install corosync etcd-client etcd-server iproute2 keepalived nftables openssl stress-ng util-linux wrk
conda_install kubernetes-server

binary=()
case " $* " in
  *" --binary"*) ;;
  *" --planted"*)
    # A build with bugs to plant never takes the place of the real one.
    cargo build --locked --features planted --target-dir target/planted
    binary=(--binary target/planted/debug/hustings)
    ;;
  *) cargo build --locked --release ;;
esac
cargo build --locked --profile harness --package bench
as_root env PATH="$PATH" target/harness/bench "${binary[@]}" "$@"
