#!/usr/bin/env bash
# Builds the Debian package, and prints its path. It needs dpkg-dev and binutils, and no root.
#
# Usage: packaging/deb.sh [BINARY [FOLDER]]
# With no BINARY, it builds a release. FOLDER is target/packages by default.
# DEBFULLNAME and DEBEMAIL name the maintainer, and SOURCE_DATE_EPOCH fixes the date.
set -euo pipefail
top=$(realpath "$(dirname "$0")/..")
target=${CARGO_TARGET_DIR:-$top/target}
(($#)) || cargo build --release --locked --manifest-path "$top/Cargo.toml" --target-dir "$target"
binary=$(realpath "${1:-$target/release/hustings}")
folder=$(realpath --canonicalize-missing "${2:-$target/packages}")
version=$("$binary" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
maintainer="${DEBFULLNAME:-The hustings project} <${DEBEMAIL:-packages@hustings.invalid}>"

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$folder" "$work/debian" "$work/root"
cd "$work/root"

install -D --strip "$binary" usr/bin/hustings
install -D -m 644 -t lib/systemd/system "$top/contrib/hustings.service"
install -d etc/hustings usr/share/{bash-completion/completions,zsh/vendor-completions,fish/vendor_completions.d}
"$binary" completions bash >usr/share/bash-completion/completions/hustings
"$binary" completions zsh >usr/share/zsh/vendor-completions/_hustings
"$binary" completions fish >usr/share/fish/vendor_completions.d/hustings.fish
"$binary" man usr/share/man/man1
install -D -m 644 "$top/packaging/debian/lintian-overrides" usr/share/lintian/overrides/hustings

doc=usr/share/doc/hustings
install -D -m 644 -t $doc "$top"/docs/*.md "$top"/CHANGELOG.md
install -D -m 644 -t $doc/examples "$top"/contrib/{alerts.yml,haproxy.cfg} "$top/packaging/kubernetes/hustings.yaml"
cat "$top/packaging/debian/copyright" "$top/LICENSE-MIT" >$doc/copyright
printf 'hustings (%s) unstable; urgency=medium\n\n  * Version %s.\n\n -- %s  %s\n' "$version" "$version" \
  "$maintainer" "$(date --utc --rfc-email --date "@${SOURCE_DATE_EPOCH:-$(date +%s)}")" >$doc/changelog
gzip -9 --no-name $doc/changelog usr/share/man/man1/*

# dpkg-shlibdeps insists on a source package's control file.
touch "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps -O root/usr/bin/hustings 2>/dev/null | cut -d = -f 2-)
size=$(du -sk --apparent-size . | cut -f 1)
sums=$(find . -type f -printf '%P\0' | LC_ALL=C sort -z | xargs -0 md5sum)
install -D -t DEBIAN "$top"/packaging/debian/{postinst,prerm,postrm}
echo "$sums" >DEBIAN/md5sums
cat - "$top/packaging/debian/description" >DEBIAN/control <<CONTROL
Package: hustings
Version: $version
Architecture: $architecture
Maintainer: $maintainer
Installed-Size: $size
Depends: ${libraries:+$libraries, }adduser
Suggests: ca-certificates, fence-agents
Section: admin
Priority: optional
CONTROL

package=$folder/hustings_${version}_$architecture.deb
dpkg-deb --root-owner-group --build . "$package" >/dev/null
echo "$package"
