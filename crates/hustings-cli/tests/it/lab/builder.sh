#!/usr/bin/env bash
# Makes a builder image for the Dockerfile from this machine's toolchain and the project's crates,
# so that the tests pull nothing. Prints its name. Run it from the root of the repository.
set -euo pipefail
shopt -s nullglob

image=hustings-test-builder:$({ rustc -vV && cat Cargo.lock "$0"; } | sha256sum | cut -c1-12)
if docker image inspect "$image" &>/dev/null; then
  echo "$image"
  exit
fi
# Earlier ones are of no more use.
docker image ls --quiet hustings-test-builder | xargs -r docker image rm --force &>/dev/null || true

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$stage"/{tmp,cargo}
cargo vendor --locked --respect-source-config --quiet "$stage/vendor" >/dev/null
printf '[source.crates-io]\nreplace-with = "vendor"\n[source.vendor]\ndirectory = "/vendor"\n' \
  >"$stage/cargo/config.toml"

rust=$(rustc --print sysroot)
host=$(rustc --print host-tuple)
gcc=$(dirname "$(cc -print-libgcc-file-name)")
libc=$(dirname "$(realpath "$(cc -print-file-name=libc.a)")")
programs=(/bin/sh "$rust"/bin/{cargo,rustc})
for name in collect2 lto-wrapper; do programs+=("$(cc -print-prog-name=$name)"); done
for name in cc gcc ld mkdir rm; do programs+=("$(command -v "$name")"); done

# Links become copies, and hard links among those stay links, so each path works as it does here.
{
  printf '%s\n' "${programs[@]}" "$(cc -print-file-name=liblto_plugin.so)" \
    "$rust"/lib/*.so* "$rust/lib/rustlib/$host" "$gcc"/{crt*.o,libgcc*} "$libc"/*crt*.o \
    {"$libc","${libc#/usr}"}/lib{c,m,mvec,pthread,dl,rt,util,gcc_s}[._-]*
  ldd "${programs[@]}" "$rust/lib/rustlib/$host/bin/rust-lld" 2>/dev/null |
    grep -o '/[^ ]* (0x' | cut -d' ' -f1 | grep -v '/\.\./'
} | sort -u | cut -c2- |
  tar --create --dereference --directory / --files-from - --directory "$stage" . |
  docker import --change "ENV PATH=$rust/bin:/usr/bin:/bin CARGO_HOME=/cargo CARGO_NET_OFFLINE=true" \
    - "$image" >/dev/null
echo "$image"
