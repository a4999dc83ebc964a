#!/bin/sh
# Plays a container engine for Rehearsal, which must not start the user's real one.
for option; do
  shift
  source=${option#*source=} target=${option#*target=}
  case $option in
    --mount=*,readonly) set -- "$@" --ro-bind "${source%%\"*}" "${target%%\"*}" ;;
    --mount=*) set -- "$@" --bind "${source%%\"*}" "${target%%\"*}" ;;
  esac
done
exec bwrap --unshare-all --as-pid-1 --cap-drop ALL --proc /proc --dev /dev "$@" /.berm/berm-init guest
