# shellcheck shell=bash
# Installs the programs that scripts/test.sh and scripts/bench.sh need. Both source this file.

# Programs from conda-forge go here, and nothing outside the checkout sees them.
tools=${HUSTINGS_TOOLS:-$PWD/target/tools}
export PATH="$PATH:$HOME/.cargo/bin:/usr/sbin:/sbin:$tools/bin"

# Says that something was left out. Under CI=true nothing may be.
skipped() {
  echo "SKIPPED $*" >&2
  [[ ${CI:-} != true ]]
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs Debian packages, and neither starts nor enables the servers among them.
apt_install() {
  local package missing=()
  if ! command -v apt-get >/dev/null; then
    skipped "installing $*: this system has no apt-get"
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! as_root true; then
    skipped "installing ${missing[*]}: that needs root"
    return
  fi
  echo "Installing ${missing[*]}"
  as_root bash -ec "$(declare -f install_quietly); install_quietly \"\$@\"" bash "${missing[@]}"
}

install_quietly() {
  # Packages ask this program whether they may start a service. An administrator's own is kept.
  if [[ ! -e /usr/sbin/policy-rc.d ]]; then
    trap 'rm -f /usr/sbin/policy-rc.d' EXIT
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
  fi
  export DEBIAN_FRONTEND=noninteractive
  apt-get update -qq
  apt-get install -qq -o DPkg::Lock::Timeout=300 --no-install-recommends "$@" >/dev/null
  if command -v systemctl >/dev/null; then
    dpkg -L "$@" | sed -n 's|.*/systemd/system/\([^/@]*\.service\)$|\1|p' |
      xargs -r -n 1 systemctl disable --quiet 2>/dev/null || true
  fi
}

# Installs conda-forge packages under $tools.
conda_install() {
  local package client verb=create missing=()
  for package in "$@"; do
    compgen -G "$tools/conda-meta/${package%%=*}-[0-9]*.json" >/dev/null || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ! client=$(command -v micromamba || command -v mamba || command -v conda); then
    skipped "installing ${missing[*]}: that needs micromamba, mamba or conda"
    return
  fi
  echo "Installing ${missing[*]}"
  [[ ! -d $tools/conda-meta ]] || verb=install
  "$client" "$verb" --yes --quiet --prefix "$tools" --override-channels -c conda-forge "${missing[@]}"
}

need_rust() {
  if ! command -v cargo >/dev/null; then
    echo "cargo is missing: install Rust from https://rustup.rs and run this again" >&2
    exit 1
  fi
  command -v cc >/dev/null || apt_install build-essential
}
