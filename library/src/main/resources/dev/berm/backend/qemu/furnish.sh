#!/bin/sh
# Runs in the guest's new root: adds Debian's kernel, and makes /tmp/kernel and /tmp/initrd.
set -eu
cd /tmp

# The package is only unpacked. Installing it would build a large initrd that nothing boots.
echo "berm: fetching the kernel"
package=$(apt-cache depends linux-image-amd64 | sed -n 's/.*Depends: \(linux-image-[0-9].*\)/\1/p')
apt-get -qq -o APT::Sandbox::User=root download "$package"
echo "berm: unpacking the kernel"
mkdir unpacked
dpkg-deb --fsys-tarfile ./*.deb | tar -xC unpacked --exclude=sound --exclude=gpu --exclude=media \
  --exclude=wireless --exclude=ethernet --exclude=scsi --exclude=usb --exclude=infiniband
version=${package#linux-image-}
mv "unpacked/boot/vmlinuz-$version" kernel
mkdir -p /lib/modules
mv "$(find unpacked -type d -path "*/lib/modules/$version")" /lib/modules/
depmod "$version"

# Unpacked, the kernel boots seconds sooner under emulation. Its header says where that part is.
field() { od -An -tu"$2" -j"$1" -N"$2" kernel; }
tail -c +$((($(field 497 1) + 1) * 512 + $(field 584 4) + 1)) kernel | xz -dc --single-stream >plain &&
  mv plain kernel

mkdir -p start/modules start/dev start/root
cp /bin/busybox start/
install boot.sh start/init
number=10
for module in $(modprobe -aS "$version" --show-depends virtio_pci virtio_blk virtio_console \
  9pnet_virtio 9p crc32c_generic ext4 | awk '$1 == "insmod" && !seen[$2]++ && !/intel/ { print $2 }'); do
  number=$((number + 1))
  xz -dcf "$module" >"start/modules/$number.ko"
done
(cd start && find . | busybox cpio -o -H newc >../initrd)

# Debian 12 has Docker's client only in one package with the daemon, and Compose as no plugin of it.
if command -v podman >/dev/null && ! command -v docker >/dev/null; then
  echo "berm: fetching Docker's client"
  package=$(apt-cache pkgnames docker-cli | grep -x docker-cli || echo docker.io)
  apt-get -qq -o APT::Sandbox::User=root download "$package"
  dpkg-deb --fsys-tarfile "$package"_*.deb | tar -xC /usr/local/bin --strip-components=3 ./usr/bin/docker
fi
plugin=/usr/libexec/docker/cli-plugins/docker-compose
if command -v docker-compose >/dev/null && [ ! -e $plugin ]; then
  mkdir -p ${plugin%/*}
  cat >$plugin <<'PLUGIN'
#!/bin/sh
[ "$1" != docker-cli-plugin-metadata ] || exec echo '{"SchemaVersion":"0.1.0","Vendor":"Debian"}'
while [ "$1" != compose ]; do shift; done
shift
exec docker-compose "$@"
PLUGIN
  chmod 755 $plugin
fi

# A proxy's password must stay on the host. Inside, apt goes through the gateway.
sed -i '/^Acquire::https\?::/d' /etc/apt/apt.conf.d/99mmdebstrap
rm -f /etc/hostname
# mmdebstrap would put this back only after the disk is written.
for real in /sbin/*.REAL; do [ ! -e "$real" ] || cp "$real" "${real%.REAL}"; done
apt-get clean
