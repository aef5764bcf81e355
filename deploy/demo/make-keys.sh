#!/bin/sh
# Makes the demo's login key, host key and known_hosts in the folder given, once.
set -eu
cd "$1"
for key in login host; do
  [ -e "$key" ] || ssh-keygen -q -t ed25519 -N '' -C "hostwave demo" -f "$key"
done
echo "[*]:2222 $(cat host.pub)" >known_hosts
