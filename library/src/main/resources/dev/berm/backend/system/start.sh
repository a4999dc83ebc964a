#!/bin/sh
# Runs systemd-nspawn or lxc-start as root, in a mount namespace of this script's own.
# Usage: start.sh NAME RUNTIME-FOLDER FILES SYSTEM ENGINE...
# The standard input and output are berm-guest's, so nothing else here may use them.
set -eu
name=$1 runtime=$2
umask 022

# The engine's locks and state vanish with the namespace. RootLayers.java describes the layers.
# SYSTEM goes by descriptor, since a comma or a colon in its path would end the option.
mkdir -p "$runtime"
mount -n -t tmpfs -o mode=755 tmpfs "$runtime"
cp -R --no-preserve=mode "$3/." "$runtime"
mount -n -t overlay -o "ro,nosuid,nodev,lowerdir=$runtime/points:$runtime/hidden:/proc/self/fd/3" \
  overlay "$runtime/root" 3<"$4"
shift 4

# Both engines make cgroups and leave some behind, so they see only a new one of version 2.
# A new mount of cgroup2 would reset that file system's options for the whole machine.
top=$(findmnt -nf -t cgroup2 -o TARGET)
cd "$top$(sed -n 's/^0:://p' /proc/self/cgroup)"
mkdir "$name"
trap 'find "$name" -depth -type d -delete' EXIT
mount -n --no-canonicalize --bind "$name" /sys/fs/cgroup
# systemd-nspawn takes the cgroup of process 1 for the top, hence the PID namespace.
(echo 0 >"$name/cgroup.procs" && cd / && exec unshare --cgroup --pid --fork --mount-proc "$@")
