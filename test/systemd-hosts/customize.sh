#!/bin/sh
# Runs inside the base system. It adds the users, and swaps apt's source for a local folder
# that holds the packages named in the arguments, with all that they depend on.
set -eu

for user in ops pw; do
  useradd --create-home --shell /bin/bash "$user"
done
echo pw:secret | chpasswd
printf '%s\n' 'ops ALL=(ALL:ALL) NOPASSWD: ALL' 'pw ALL=(ALL:ALL) ALL' >/etc/sudoers.d/tests
chmod 440 /etc/sudoers.d/tests

apt-get update -qq
apt-get install -qq --download-only --no-install-recommends "$@"
mkdir /srv/repo
cd /srv/repo
for deb in /var/cache/apt/archives/*.deb; do
  # apt writes a version's colon as %3a, which it would misread in a file: address.
  name=$(basename "$deb" | tr % _)
  mv "$deb" "$name"
  dpkg-deb --field "$name"
  echo "Filename: ./$name"
  echo "Size: $(stat -c %s "$name")"
  echo "SHA256: $(sha256sum "$name" | cut -d' ' -f1)"
  echo
done >Packages
echo 'deb [trusted=yes] file:/srv/repo ./' >/etc/apt/sources.list
echo 'APT::Install-Recommends "false";' >/etc/apt/apt.conf.d/90tests
apt-get update -qq

# These would slow the boot, or take apt's lock in the middle of a test.
systemctl mask --quiet apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer \
  console-getty.service ldconfig.service systemd-journal-catalog-update.service
: >/etc/machine-id
: >/etc/resolv.conf
rm -f /etc/hostname
