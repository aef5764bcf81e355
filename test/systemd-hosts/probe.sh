#!/bin/sh
# Prints where cgroup2 is mounted if this machine can run systemd hosts. Otherwise it says why not, and fails.
PATH=$PATH:/usr/sbin:/sbin

report_missing() {
  echo "systemd hosts need $1"
  exit 1
}

[ "$(id -u)" = 0 ] || report_missing "root"
for program in debootstrap findmnt flock ip nsenter unshare; do
  command -v "$program" >/dev/null || report_missing "$program, which npm test installs"
done
cgroups=$(findmnt --noheadings --first-only --types cgroup2 --output TARGET)
[ -w "$cgroups" ] || report_missing "a writable cgroup2 file system"
unshare --net --mount --pid --cgroup --time --fork sh -ec '
  ip link add bridge0 type bridge
  ip link add veth0 type veth peer name veth1
  mount -t tmpfs tmpfs /run
  mkdir /run/upper /run/work /run/root
  mount -t overlay -o lowerdir=/etc,upperdir=/run/upper,workdir=/run/work overlay /run/root
' 2>/dev/null || report_missing "a kernel that allows namespaces, bridges, veth and overlay mounts"
echo "$cgroups"
