#!/usr/bin/env bash
# Prints the path of the last release's binary, which the upgrade tests start from. The first run
# builds it from the git history. HUSTINGS_RELEASED may name a ready one instead.
#
# It exits with 3 if the history lacks that release, as in a shallow clone.
set -euo pipefail
commit=8d72615
if [[ ${HUSTINGS_RELEASED:-} ]]; then
  exec realpath --canonicalize-existing "$HUSTINGS_RELEASED"
fi
cd "$(dirname "$0")/.."
target=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}")
folder=$target/released
binary=$folder/hustings-$commit

mkdir -p "$folder"
exec 9>"$folder/lock"
flock 9
if [[ ! -x $binary ]]; then
  git cat-file -e "$commit^{commit}" 2>/dev/null || exit 3
  rm -rf "$folder/source"
  mkdir "$folder/source"
  git archive "$commit" | tar -x -C "$folder/source"
  cd "$folder/source"
  # The build folder is shared for the sake of the dependencies. Naming a wrapper gives the
  # release's own crates other hashes there than today's.
  RUSTC_WORKSPACE_WRAPPER=$(command -v env) CARGO_BUILD_BUILD_DIR=$target CARGO_INCREMENTAL=0 \
    cargo build --locked --quiet --no-default-features --target-dir built \
    --config profile.dev.package.hustings-core.opt-level=0 \
    --config profile.dev.package.hustings-sim.opt-level=0 >&2
  mv built/debug/hustings "$binary"
  rm -rf "$folder/source"
fi
echo "$binary"
