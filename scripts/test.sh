#!/usr/bin/env bash
# Installs what the tests need, then runs every lint and every test. See docs/testing.md.
#
# Usage: scripts/test.sh [lint | test [FILTER...]]
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/tools.sh
source scripts/tools.sh

debian=(
  binutils chromium chromium-driver curl dpkg-dev etcd-client etcd-server faketime fence-agents
  haproxy iproute2 lintian nftables openssl postgresql prometheus python3 strace systemd util-linux
)
conda_forge=(biome kubernetes-server mypy ruff shellcheck typescript)

# One set of packages and features for every cargo command, so that nothing is built twice.
everything=(--workspace --all-features --locked)

install() {
  apt_install "${debian[@]}"
  conda_install "${conda_forge[@]}"
}

# Runs a linter, if it could be installed.
lint_with() {
  echo "== $1 ${2:-}"
  if command -v "$1" >/dev/null; then "$@"; else skipped "$1: it is not installed"; fi
}

lint() {
  local status=0
  if ! { cargo fmt --version && cargo clippy --version; } &>/dev/null; then
    rustup component add rustfmt clippy || status=1
  fi
  lint_with cargo fmt --all --check || status=1
  # In a folder of its own, clippy does not hold up tests that call cargo.
  lint_with cargo clippy "${everything[@]}" --all-targets --quiet --target-dir target/lint \
    -- --deny warnings || status=1
  cp -u Cargo.lock fuzz/
  lint_with cargo fmt --manifest-path fuzz/Cargo.toml --check || status=1
  lint_with cargo clippy --manifest-path fuzz/Cargo.toml --quiet --target-dir target/lint \
    -- --deny warnings || status=1
  lint_with biome ci --error-on-warnings --colors=off || status=1
  CONDA_PREFIX=$tools lint_with tsc --project crates/hustings-lab || status=1
  lint_with ruff check --cache-dir target/ruff || status=1
  lint_with ruff format --check --cache-dir target/ruff || status=1
  lint_with mypy --strict --cache-dir target/mypy examples/student || status=1
  # shellcheck disable=SC2046 # No script has a space in its name.
  lint_with shellcheck --external-sources .ci/run $(find . -name target -prune -o -name '*.sh' -print) ||
    status=1
  return "$status"
}

run_tests() {
  # Most tests wait for leases to run out, so many more fit than there are cores.
  RUST_TEST_THREADS=${RUST_TEST_THREADS:-10} cargo test "${everything[@]}" --no-fail-fast -- "$@"
}

# Installing waits for the network and testing for timers, so each overlaps with compiling.
all() {
  local installing linting log status=0
  install &
  installing=$!
  cargo test "${everything[@]}" --no-run
  # The upgrade tests say so if it is missing.
  scripts/released.sh >/dev/null || true
  wait "$installing"
  log=$(mktemp)
  (renice -n 19 "$BASHPID" >/dev/null && lint) &>"$log" &
  linting=$!
  run_tests || { status=1 && echo "FAILED: tests" >>"$log.verdict"; }
  wait "$linting" || { status=1 && echo "FAILED: lints" >>"$log.verdict"; }
  ((status)) || echo "All lints and tests passed" >"$log.verdict"
  cat "$log" "$log.verdict"
  rm "$log" "$log.verdict"
  echo "It took $((SECONDS / 60)) min $((SECONDS % 60)) s"
  return "$status"
}

need_rust
case ${1:-all} in
  all) all ;;
  lint) conda_install "${conda_forge[@]}" && lint ;;
  test) install && run_tests "${@:2}" ;;
  *) echo "usage: scripts/test.sh [lint | test [FILTER...]]" >&2 && exit 2 ;;
esac
