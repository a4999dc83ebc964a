#!/bin/sh
# Makes the guest's kernel, initrd and disk in the current folder, beside furnish.sh and boot.sh.
# Usage: prepare.sh PACKAGES MIRROR, where either may be empty.
set -eu

# On Debian, the guest is the host's release, from the host's own mirrors.
suite=stable
: >sources.list
: >apt.conf
if grep -qsx ID=debian /etc/os-release; then
  suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release | grep . || echo stable)
  # shellcheck disable=SC2016 # apt expands these
  apt-get indextargets --no-release-info --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' |
    grep -E "/debian(-security)?/ $suite(-updates|-security)? main$" | sort -u >sources.list
  apt-config dump | grep -E '^Acquire::(Check-|https?::)' >apt.conf || true
fi
mirror=$2
[ -n "$mirror" ] || [ ! -s sources.list ] || mirror=$PWD/sources.list

# Without root, the hooks run as another user, who can reach the disk by its descriptor alone.
: >disk
chmod 666 disk
exec 7<>disk
# shellcheck disable=SC2016 # mmdebstrap sets $1
mmdebstrap --verbose --variant=apt --format=null --aptopt="$PWD/apt.conf" \
  --include="busybox-static,ca-certificates,curl,gcc,git,kmod,less,libc6-dev,make,openssh-client" \
  --include="mount,procps,python3,xz-utils${1:+,$1}" \
  --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
  --dpkgopt=force-unsafe-io \
  --customize-hook="copy-in furnish.sh boot.sh /tmp" \
  --customize-hook='chroot "$1" sh /tmp/furnish.sh' \
  --customize-hook="copy-out /tmp/kernel /tmp/initrd ." \
  --customize-hook='echo "berm: writing the disk" && bare=$(mktemp -d) &&
    (cd "$1/tmp" && rm -r ./*.sh ./*.deb kernel initrd start unpacked) &&
    mount --bind "$1" "$bare" &&
    mke2fs -qF -t ext4 -O ^has_journal -E lazy_itable_init -d "$bare" /proc/self/fd/7 32G &&
    umount "$bare" && rmdir "$bare"' \
  "$suite" - ${mirror:+"$mirror"}
chmod 644 disk
