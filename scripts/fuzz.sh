#!/usr/bin/env bash
# Fuzzes each parser with libFuzzer, one at a time, and stops at the first finding. See
# docs/testing.md. It needs a C++ compiler.
#
# Usage: scripts/fuzz.sh [SECONDS [TARGET...]]
set -euo pipefail
cd "$(dirname "$0")/.."

seconds=${1:-90}
targets=("${@:2}")
((${#targets[@]})) || targets=(packet node state channel script settings values)
if [[ ! $seconds =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: scripts/fuzz.sh [SECONDS [TARGET...]]" >&2
  exit 2
fi

# Copies a target's first inputs into a folder.
seed() {
  case $1 in
    packet | node) cp crates/hustings-core/tests/fixtures/wire-* "$2" ;;
    state) cp crates/hustings/tests/fixtures/state-* "$2" ;;
    # One piece of news, whose event is JSON after its length.
    channel) printf '\1\1\47{"kind":"job_ended","end":{"status":3}}' >"$2/event" ;;
    script) cp crates/hustings-sim/{lessons,tests/scripts,tests/planted}/*.sim "$2" ;;
    settings)
      cp crates/hustings/tests/fixtures/*.toml docker/*.toml "$2"
      awk -v to="$2/example-" '/^```/ { on = /toml/; n++; next } on { print >(to n) }' docs/*.md
      printf '%064x\n' 1 2 >"$2/keys"
      ;;
    # The number of a line, as one byte, and its value.
    values)
      awk -v to="$2/line-" 'sub(/^[^=]*= /, "") { printf "%c%s", NR - 1, $0 >(to NR) }' \
        crates/hustings/tests/fixtures/every_key.toml
      ;;
    *) echo "there is no target $1; they are in fuzz/src/bin" >&2 && exit 2 ;;
  esac
}

# Naming the host as the target keeps these flags from build scripts.
host=$(rustc --print host-tuple)
coverage=(level=4 inline-8bit-counters pc-table trace-compares)
cp -u Cargo.lock fuzz/
RUSTFLAGS="-Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}" \
  cargo build --manifest-path fuzz/Cargo.toml --features engine --target "$host" --target-dir target/fuzz

for target in "${targets[@]}"; do
  folder=target/fuzz/$target
  program=target/fuzz/$host/debug/$target
  mkdir -p "$folder/corpus"
  seed "$target" "$folder/corpus"
  if ! "$program" -max_total_time="$seconds" -max_len=2048 -timeout=20 -rss_limit_mb=512 \
    -artifact_prefix="$folder/" "$folder/corpus" &>"$folder/log"; then
    grep -E -A 3 'panicked|ERROR|Test unit' "$folder/log" || tail "$folder/log"
    echo "FAILED: $target. To see it again, give $program the file that is named above." >&2
    exit 1
  fi
  awk -v target="$target" '$2 == "DONE" { print target ": " substr($1, 2) " runs, " $4 " edges" }' "$folder/log"
done
