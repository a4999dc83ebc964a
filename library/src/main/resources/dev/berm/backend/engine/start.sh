#!/bin/sh
# Becomes podman's API service, as root of the engine's user namespace. Descriptor 3 is its socket.
# PodmanSettings sets the variables.
set -eu

rm -rf "$TMPDIR"
mkdir -p "$TMPDIR" "$XDG_RUNTIME_DIR/bin"

# Podman's own runtime goes first, and then runc: crun 1.8 refuses the OCI version that podman 5 writes.
# Each is tried, since conda's runc does not start with an older system's libseccomp.
for runtime in "${PODMAN%/*}/crun" "${PODMAN%/*}/runc" /usr/bin/runc /usr/sbin/runc "$(command -v crun || command -v runc)"; do
  ! "$runtime" --version >/dev/null 2>&1 || break
done
wrapper=$XDG_RUNTIME_DIR/bin/${runtime##*/} # podman knows a runtime's features by its name
sed "s|@RUNTIME@|$runtime|" "$HOME/runtime.sh" >"$wrapper"
chmod +x "$wrapper"
network=slirp4netns
command -v $network >/dev/null || network=pasta
printf %s "$SETTINGS" | sed "s|@RUNTIME@|$wrapper|; s|@NETWORK@|$network|" >"$CONTAINERS_CONF"
unset SETTINGS

# Podman would replace the sandbox's name server, 127.0.0.1, with a public one. The gateway answers at any address.
echo nameserver 10.0.2.3 >"$XDG_RUNTIME_DIR/resolv.conf"
mount --no-mtab --bind "$XDG_RUNTIME_DIR/resolv.conf" /etc/resolv.conf || true

# Each container of an earlier run has a folder. Its anonymous volumes go with it.
remove_containers() {
  [ -d "$1" ] || return 0
  "$PODMAN" pod rm --all --force --time 0
  "$PODMAN" ps --all --external --quiet | xargs -r "$PODMAN" rm --force --volumes --time 0
}
remove_containers "$XDG_DATA_HOME"/containers/storage/*-containers/*/ >/dev/null 3<&- ||
  echo "some containers of an earlier run could not be removed" >&2

/bin/sh "$HOME/health.sh" >/dev/null 2>&1 3<&- &
exec "$PODMAN" system service --time 0
