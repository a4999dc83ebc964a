# shellcheck shell=sh
# Finds or installs what building and testing Berm need. The other scripts source this file.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/berm

say() { echo "berm: $*" >&2; }

fail() {
  say "$@"
  exit 125
}

person_is_there() { [ -t 0 ] && [ -t 2 ] && [ -z "${CI-}" ]; }

# Asks before installing, if there is anyone to ask.
consent() {
  if person_is_there; then
    printf 'berm: %s? [Y/n] ' "$1" >&2
    read -r answer || answer=no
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
      as_root apt-get update -qq || say "some package lists could not be updated"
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

need_jdk() {
  if find_jdk; then return; fi
  conda=$(command -v micromamba || command -v mamba || command -v conda) || true
  if [ -n "$conda" ]; then
    consent "install JDK 25 from conda-forge into $cache/jdk"
    "$conda" create -q -y -p "$cache/jdk" --override-channels -c conda-forge 'openjdk=25' >&2 || true
  fi
  if find_jdk; then return; fi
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
  mvn --batch-mode --no-transfer-progress "$@"
}
