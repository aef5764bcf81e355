#!/bin/sh
# Installs the Debian that every whole host starts from into the folder $1.
# Any change to this file makes a new cache entry, which takes some minutes.
set -eu
packages=systemd,systemd-sysv,systemd-container,dbus,libpam-systemd,openssh-server
packages=$packages,sudo,python3,python3-apt,iproute2,procps
debootstrap --variant=minbase --include="$packages" trixie "$1"
chroot "$1" apt-get update -qq
chroot "$1" apt-get clean
