#!/bin/sh
# Becomes podman's API service, as root of the engine's user namespace. Descriptor 3 is its socket.
# PodmanSettings sets the variables.
set -eu

rm -rf "$TMPDIR"
mkdir -p "$TMPDIR"

# Podman's own runtime goes first: podman 5 writes a version of the OCI format that crun 1.8 refuses.
for runtime in "${PODMAN%/*}/crun" "${PODMAN%/*}/runc" crun runc; do
  ! RUNTIME=$(command -v "$runtime") || break
done
runtime=$RUNTIME
if [ -n "$BUILD_VARIABLES" ]; then
  runtime=$XDG_RUNTIME_DIR/${RUNTIME##*/} # podman knows a runtime's features by its name
  sed "s|@RUNTIME@|$RUNTIME|" "$HOME/runtime.sh" >"$runtime"
  chmod +x "$runtime"
fi
network=slirp4netns
command -v $network >/dev/null || network=pasta
printf %s "$SETTINGS" | sed "s|@RUNTIME@|$runtime|; s|@NETWORK@|$network|" >"$CONTAINERS_CONF"
unset SETTINGS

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
