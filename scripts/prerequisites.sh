# shellcheck shell=sh
# Finds or installs what building and testing Berm need. The other scripts source this file.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/berm

say() { echo "berm: $*" >&2; }

fail() {
  say "$@"
  exit 125
}

# Standard input does not tell, and is not read: it may be a pipe that is meant for the command.
person_is_there() { [ -t 2 ] && [ -z "${CI-}" ] && (: </dev/tty) 2>/dev/null; }

# Asks before installing, if there is anyone to ask.
consent() {
  if person_is_there; then
    printf 'berm: %s? [Y/n] ' "$1" >&2
    read -r answer </dev/tty || answer=no
    case $answer in
      '' | [Yy]*) ;;
      *) fail "nothing was installed; install it yourself, then try again" ;;
    esac
  else
    say "about to $1"
  fi
}

as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif ! command -v sudo >/dev/null; then
    fail "this needs root, and there is no sudo; as root, run: $*"
  elif person_is_there; then
    sudo "$@"
  else
    sudo -n "$@" || fail "this needs root; run: sudo $*"
  fi
}

on_macos() { [ -x /usr/bin/sw_vers ]; }

for manager in apt-get dnf pacman brew none; do
  if command -v "$manager" >/dev/null; then break; fi
done
on_macos || [ "$manager" != brew ] || manager=none

# Prints the one of three package names that suits this system: Debian's, Fedora's or Arch's.
named() {
  case $manager in
    dnf) echo "$2" ;;
    pacman) echo "$3" ;;
    *) echo "$1" ;;
  esac
}

install_packages() {
  [ "$manager" != none ] || fail "these are missing: $*; install them, then try again"
  consent "install $* with $manager"
  case $manager in
    apt-get)
      # In a subshell, so that a user without root is told the command that matters: the next.
      (as_root apt-get update -qq) >/dev/null || say "some package lists could not be updated"
      as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
      ;;
    dnf) as_root dnf install -y -q "$@" ;;
    pacman) as_root pacman -S --needed --noconfirm "$@" ;;
    brew) brew install --quiet "$@" ;;
  esac </dev/null >&2 || fail "cannot install $*; install them yourself, then try again"
}

# Takes pairs of a program and its package, and installs the packages of those that are missing.
need() {
  missing=
  while [ $# -gt 0 ]; do
    command -v "$1" >/dev/null || missing="$missing $2"
    shift 2
  done
  # shellcheck disable=SC2086 # a list of words
  [ -z "$missing" ] || install_packages $missing
}

# Like need, for programs that every user must be able to run, which those in a home folder are not.
need_for_all() {
  (PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin && need "$@") || exit
}

# For the guest program that a remote machine with the other processor runs.
need_cross_compiler() {
  case $(uname -m) in
    aarch64) set -- x86_64-linux-gnu gcc-x86-64-linux-gnu libc6-dev-amd64-cross ;;
    *) set -- aarch64-linux-gnu gcc-aarch64-linux-gnu libc6-dev-arm64-cross ;;
  esac
  need "$1-gcc" "$2"
  [ -f "$("$1-gcc" -print-file-name=libc.a)" ] || install_packages "$3"
}

# Takes NAME@VERSION words, installs them into the cache once, and prints their node_modules folder.
npm_packages() (
  folder=$cache/npm/$(echo "$@" | sha256sum | cut -c1-16)
  mkdir -p "$folder" && cd "$folder" && exec 9>lock && flock 9 || exit 125
  if [ ! -e installed ]; then
    consent "install $* from npm into $folder"
    umask 022
    npm install --prefix . --no-save --no-package-lock --no-audit --no-fund --ignore-scripts "$@" >&2 ||
      fail "cannot install $*; check npm's settings and the network, then try again"
    # The install scripts that are needed: each puts a native program in its place.
    for script in @anthropic-ai/claude-code/install.cjs opencode-ai/postinstall.mjs pnpm/install.js; do
      [ ! -e node_modules/$script ] || (cd "node_modules/${script%/*}" && node "${script##*/}") >&2 ||
        fail "cannot run $folder/node_modules/$script"
    done
    touch installed
  fi
  echo "$folder/node_modules"
)

find_jdk() {
  for home in /usr/lib/jvm/* /usr/lib64/jvm/* /opt/* "$HOME"/.sdkman/candidates/java/* \
    /Library/Java/JavaVirtualMachines/*/Contents/Home \
    /opt/homebrew/opt/openjdk*/libexec/*/Contents/Home /usr/local/opt/openjdk*/libexec/*/Contents/Home \
    "$HOME"/.jdks/* "$cache/jdk/lib/jvm" "${JAVA_HOME-}" "$(jdk_on_path)"; do
    if [ -x "$home/bin/jlink" ] && grep -qs '^JAVA_VERSION="25[."]' "$home/release"; then
      export JAVA_HOME="$home"
      return 0
    fi
  done
  return 1
}

jdk_on_path() {
  compiler=$(command -v javac) && compiler=$(readlink -f "$compiler") && echo "${compiler%/bin/*}"
}

# Takes a folder in the cache, packages of conda-forge as one argument, and their name for people.
conda_package() {
  [ ! -d "$cache/$1/bin" ] || return 0
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return
  consent "install $3 from conda-forge into $cache/$1"
  # shellcheck disable=SC2086 # a list of words
  "$conda" create -q -y -p "$cache/$1" --override-channels -c conda-forge $2 </dev/null >&2
}

need_jdk() {
  if find_jdk; then return; fi
  if conda_package jdk openjdk=25 "JDK 25" && find_jdk; then return; fi
  packages=$(named openjdk-25-jdk-headless 'java-25-openjdk-devel java-25-openjdk-jmods' jdk25-openjdk)
  if on_macos; then packages=openjdk@25; fi
  # shellcheck disable=SC2086 # a list of words
  (install_packages $packages) || true
  find_jdk || fail "JDK 25 is missing; install one, such as Temurin 25, and set JAVA_HOME to it"
}

need_build_tools() {
  if on_macos; then
    xcode-select -p >/dev/null 2>&1 || fail "the C compiler is missing; run: xcode-select --install"
    need mvn maven
  else
    need bwrap bubblewrap cc gcc make make mvn maven
    if [ "$(cc -print-file-name=libc.a)" = libc.a ]; then
      install_packages "$(named libc6-dev glibc-static glibc)"
    fi
  fi
  need_jdk
}

# Runs Maven, also for an account whose entry in passwd names no usable home.
maven() {
  on_macos || [ -w "$(getent passwd "$(id -u)" | cut -d: -f6)" ] ||
    set -- -Dmaven.repo.local="$cache/maven" "$@"
  # These builds are over before the optimizing compiler has paid for itself.
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS-}" mvn --batch-mode --no-transfer-progress "$@"
}

# Installs the library in the user's Maven repository, and builds a copy of a project that depends on
# it. Takes that project's folder in the checkout, where to put the copy, and perhaps an option for
# the library's build.
build_on_library() (
  # shellcheck disable=SC2154 # each script sets it
  cd "$source" && maven --quiet --projects library --also-make -Pjavadoc -Dmaven.test.skip ${3+"$3"} install &&
    cp -R "$source/$1" "$2" && cd "$2/${1##*/}" && rm -rf target && maven --quiet package
)

need_engines() {
  need_for_all podman podman runc runc runsc runsc newuidmap uidmap docker docker.io \
    qemu-system-x86_64 qemu-system-x86 mmdebstrap mmdebstrap mke2fs e2fsprogs
}

# What --containers needs. Netavark and its DNS server are in no folder of PATH.
need_rootless_podman() {
  need_for_all podman podman crun crun newuidmap uidmap slirp4netns slirp4netns iptables iptables catatonit catatonit \
    /usr/lib/podman/netavark netavark /usr/lib/podman/aardvark-dns aardvark-dns
}

# Builds the tests' registry and images into the cache, once for each version of their scripts, and prints the folder.
need_registry() (
  folder=$cache/registry/$(cat "$source/tests/sh/registry" "$source/tests/sh/postgres-entrypoint" | sha256sum | cut -c1-16)
  mkdir -p "$folder" && exec 9>"$folder/lock" && flock 9 || exit 125
  if [ ! -e "$folder/built" ]; then
    consent "unpack Debian's docker-registry, BusyBox and PostgreSQL into $folder"
    # Lists that are missing or old name versions that the mirror no longer has.
    "$source/tests/sh/registry" "$folder" >&2 ||
      { as_root apt-get update -qq && "$source/tests/sh/registry" "$folder"; } >&2 ||
      fail "cannot build the tests' images; check apt's settings and the network, then try again"
    touch "$folder/built"
  fi
  echo "$folder"
)

# Builds the tests' ARM64 machine into the cache, once for each version of its script, and prints the folder.
need_arm64_machine() (
  need_for_all qemu-system-aarch64 qemu-system-arm mmdebstrap mmdebstrap mke2fs e2fsprogs cpio cpio xz xz-utils
  folder=$cache/arm64/$(sha256sum <"$source/tests/sh/arm64-machine" | cut -c1-16)
  mkdir -p "$folder" && exec 9>"$folder/lock" && flock 9 || exit 125
  if [ ! -e "$folder/built" ]; then
    consent "unpack Debian's packages for ARM64 into $folder"
    as_root "$source/tests/sh/arm64-machine" "$folder" >&2 ||
      fail "cannot build the ARM64 machine; check apt's settings and the network, then try again"
    touch "$folder/built"
  fi
  echo "$folder"
)

# Installs what tests/sh/cluster needs, and prints the folder of Kubernetes' programs.
need_cluster() {
  if [ ! -x /usr/bin/containerd ]; then
    install_packages containerd
    # Debian starts the service of a package that it installs.
    [ ! -d /run/systemd/system ] || as_root systemctl disable --now containerd >&2
  fi
  [ -x /usr/lib/cni/bridge ] || install_packages containernetworking-plugins
  need_for_all runc runc runsc runsc dnsmasq dnsmasq-base iptables iptables ip iproute2 openssl openssl
  conda_package kubernetes-1.34 'kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 etcd' \
    "Kubernetes 1.34" || fail "cannot install Kubernetes; check that micromamba is there and works"
  echo "$cache/kubernetes-1.34/bin"
}

# Takes a folder that Berm is installed in, and puts a guest for the qemu backend in its "guest".
# That is prepared once for each version of the guest's scripts and packages.
copy_guest() {
  extras=apparmor,btrfs-progs,bubblewrap,dbus,dbus-user-session,docker.io,iproute2,libpam-systemd,lxc
  extras=$extras,systemd,systemd-container,tmux,uidmap,xfsprogs
  guests=$cache/guests/$(echo "$extras" | cat - "$source"/library/src/main/resources/dev/berm/backend/qemu/*.sh \
    "$source/library/src/main/java/dev/berm/backend/qemu/GuestImage.java" "$source/tests/sh/kernel" | sha256sum | cut -c1-16)
  if ! as_root test -d "$guests/berm/guest/v1/linux-6.12"; then
    need_for_all depmod kmod cpio cpio xz xz-utils
    as_root env XDG_CACHE_HOME="$guests" "$1/bin/berm" prepare --containers --include "$extras"
    as_root "$source/tests/sh/kernel" "$guests/berm/guest/v1" 6.12
  fi
  as_root cp -R --sparse=always "$guests/berm/guest/v1" "$1/guest"
  as_root chown -R "$(id -u)" "$1/guest"
}
