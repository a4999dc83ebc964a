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

for manager in apt-get dnf pacman none; do
  if command -v "$manager" >/dev/null; then break; fi
done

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

# Takes NAME@VERSION words, installs them into the cache once, and prints their node_modules folder.
npm_packages() (
  folder=$cache/npm/$(echo "$@" | sha256sum | cut -c1-16)
  mkdir -p "$folder" && cd "$folder" && exec 9>lock && flock 9 || exit 125
  if [ ! -e installed ]; then
    consent "install $* from npm into $folder"
    umask 022
    npm install --prefix . --no-save --no-package-lock --no-audit --no-fund --ignore-scripts "$@" >&2 ||
      fail "cannot install $*; check npm's settings and the network, then try again"
    # The one install script that is needed: it puts the native program in its place.
    claude=node_modules/@anthropic-ai/claude-code
    [ ! -d $claude ] || node $claude/install.cjs >&2 || fail "cannot set up $folder/$claude"
    touch installed
  fi
  echo "$folder/node_modules"
)

find_jdk() {
  for home in /usr/lib/jvm/* /usr/lib64/jvm/* /opt/* "$HOME"/.sdkman/candidates/java/* \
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

# Takes a folder in the cache, a package of conda-forge and its name for people.
conda_package() {
  [ ! -d "$cache/$1/bin" ] || return 0
  conda=$(command -v micromamba || command -v mamba || command -v conda) || return
  consent "install $3 from conda-forge into $cache/$1"
  "$conda" create -q -y -p "$cache/$1" --override-channels -c conda-forge "$2" </dev/null >&2
}

need_jdk() {
  if find_jdk; then return; fi
  if conda_package jdk openjdk=25 "JDK 25" && find_jdk; then return; fi
  # shellcheck disable=SC2046 # a list of words
  (install_packages $(named openjdk-25-jdk-headless \
    'java-25-openjdk-devel java-25-openjdk-jmods' jdk25-openjdk)) || true
  find_jdk || fail "JDK 25 is missing; install one, such as Temurin 25, and set JAVA_HOME to it"
}

need_build_tools() {
  need bwrap bubblewrap cc gcc mvn maven
  if [ "$(cc -print-file-name=libc.a)" = libc.a ]; then
    install_packages "$(named libc6-dev glibc-static glibc)"
  fi
  need_jdk
}

# Runs Maven, also for an account whose entry in passwd names no usable home.
maven() {
  [ -w "$(getent passwd "$(id -u)" | cut -d: -f6)" ] || set -- -Dmaven.repo.local="$cache/maven" "$@"
  # These builds are over before the optimizing compiler has paid for itself.
  MAVEN_OPTS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC ${MAVEN_OPTS-}" mvn --batch-mode --no-transfer-progress "$@"
}

# Installs the library in the user's Maven repository, and builds a copy of a project that depends on
# it. Takes that project's folder in the checkout, and where to put the copy.
build_on_library() (
  copy=$(mktemp -d) && trap 'rm -rf "$copy"' EXIT
  # shellcheck disable=SC2154 # each script sets it
  cd "$source" && cp -R --parents pom.xml .mvn library/pom.xml library/src cli/pom.xml "$copy" &&
    cd "$copy" && maven --quiet --projects library --also-make -Pjavadoc install &&
    cp -R "$source/$1" "$2" && cd "$2/${1##*/}" && rm -rf target && maven --quiet package
)
