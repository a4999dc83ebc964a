#!/bin/sh
# Starts the container engine in the guest, whose listening socket is descriptor 3.
# Usage: namespaces.sh PORT STORE RUN SHARED... -- COMMAND...
set -eu
disk=/dev/vdb cgroups=/sys/fs/cgroup

# In a container, 127.0.0.0/8 is its own, so the gateway's loopback addresses lead nowhere. From now
# on every TCP connection that would leave the guest goes to the gateway's listener at a port.
redirect_to() {
  if [ ! -e /sys/class/net/gateway ]; then
    modprobe -a tun dummy
    nft -f - <<RULES
table ip berm {
  chain to_gateway {
    type nat hook output priority -100
    ip daddr 127.18.0.0/15 meta l4proto tcp redirect to :$1
    oifname gateway udp dport 53 redirect
    oifname gateway meta l4proto tcp redirect to :$1
  }
  chain refuse_others {
    type filter hook output priority 0
    oifname gateway ct status ! dnat reject
  }
}
RULES
    busybox ip link add gateway type dummy
    busybox ip address add 169.254.0.1/32 dev gateway
    busybox ip link set gateway up
    busybox ip route add default dev gateway
    echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start # podman has no capability here
  fi
  echo # to the supervisor, which answers once it has stopped using those addresses
  read -r _
}

# The machine can be killed at any moment. Podman syncs its list of layers, but not their files: with
# nodelalloc, the journal writes those first. With discard, a removed image frees the host's space.
mount_store() {
  { blkid -p $disk || mke2fs -q -t ext4 -m 0 -J size=64 -E lazy_itable_init,lazy_journal_init $disk; } >/dev/null
  mount -t ext4 -o nodelalloc,commit=1,discard,noinit_itable,noatime,X-mount.mkdir $disk "$1" || {
    echo "its store is damaged; delete the images and volumes with: berm prune --containers" >&2
    exit 1
  }
}

# On 9p every file is root's, and chown(2) has no effect. Through berm-fuse, a file belongs to
# whichever user of a container asks. The server stays in process 1's mount namespace.
mount_fuse() {
  modprobe fuse
  {
    mount -i -t fuse -o fd=0,rootmode=40000,user_id=0,group_id=0,allow_other,X-mount.mkdir files "$1"
    nsenter --target 1 --mount setsid --fork /.berm/berm-fuse 3<&-
  } <>/dev/fuse
}

if [ "$1" != --unshared ]; then
  redirect_to "$1"
  shift
  # The run's limits are those of the cgroup "berm", above the root of the engine's namespace.
  mkdir -p $cgroups/berm/engine
  echo 0 >$cgroups/berm/engine/cgroup.procs
  # When the last process in the mount namespace exits, the kernel syncs and unmounts the store.
  exec unshare --mount --cgroup sh "$0" --unshared "$@" </dev/null >/dev/null
fi

umount $cgroups
mount -t cgroup2 cgroup $cgroups
mount_store "$2"
mount -t tmpfs -o mode=700,X-mount.mkdir run "$3"
files=$3/files
mount_fuse "$files"
shift 3
while [ "$1" != -- ]; do
  mount --no-canonicalize --bind "$files$1" "$1"
  shift
done
shift

# Rootless podman relies on setns(2) failing to return to the guest's network namespace: otherwise it
# reuses a thread that has a stale mount namespace. So it gets a user namespace, with the same ids.
# Crun would take one that maps all ids for the initial one.
member=$(unshare --user sh -c 'sleep infinity >/dev/null & echo $!')
for map in uid_map gid_map; do echo 0 0 2147483648 >"/proc/$member/$map"; done
exec 4<"/proc/$member/ns/user"
kill "$member"

# Catatonit passes the socket on. It exits with the service, and the kernel then ends the containers.
LISTEN_FDS=1 LISTEN_PID=1 exec nsenter --user=/proc/self/fd/4 \
  unshare --pid --kill-child --mount-proc catatonit -- "$@"
