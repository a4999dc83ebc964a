#!/busybox sh
# shellcheck shell=sh
# The guest's first program. A reboot makes QEMU exit, and unlike a panic leaves any error in sight.
set -e
trap '/busybox reboot -f' EXIT

/busybox mount -t devtmpfs dev /dev
for module in /modules/*; do /busybox insmod "$module"; done
/busybox mount -t ext4 -o noinit_itable,noatime /dev/vda /root
/busybox mkdir -p /root/.berm/host /dev/pts /dev/shm
/busybox mount -t 9p -o trans=virtio,msize=512000,cache=mmap host /root/.berm/host
/busybox mount -t devpts -o ptmxmode=666 pts /dev/pts
/busybox mount -t tmpfs shm /dev/shm
/busybox mount -t proc proc /root/proc
/busybox mount -t sysfs sys /root/sys
/busybox mount -t cgroup2 cgroup /root/sys/fs/cgroup
/busybox ln -s /proc/self/fd /dev/fd
/busybox ln -s fd/0 /dev/stdin
/busybox ln -s fd/1 /dev/stdout
/busybox ln -s fd/2 /dev/stderr
/busybox mount --move /dev /root/dev
/busybox ip link set lo up
until [ -e /root/dev/vport0p1 ] || [ -e /root/dev/vport1p1 ]; do /busybox usleep 10000; done

# In a process namespace, the first process sees none of the kernel's threads.
exec /busybox switch_root /root /bin/busybox sh -c \
  'unshare -pf --mount-proc /.berm/host/.berm/berm-init guest; reboot -f' <>"$(echo /root/dev/vport*p1)" >&0
