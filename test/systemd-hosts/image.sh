#!/bin/bash
# Prints the two directories that make up a systemd host's root file system, the upper one first.
# Each is built once, into a cache that all clones share, and is named for the recipe that made it.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/hostwave-tests
export PATH=$PATH:/usr/sbin:/sbin LC_ALL=C DEBIAN_FRONTEND=noninteractive
umask 022

hash_files() { (cd "$here" && cat "$@") | sha256sum | cut -c-16; }
base=$cache/base-$(hash_files base.sh)
layer=$cache/layer-$(hash_files base.sh customize.sh packages.txt)

# What a build mounts or starts ends with these namespaces, even if it is interrupted.
run_isolated() { unshare --mount --pid --fork --kill-child --mount-proc "$@"; }

build_base() { run_isolated sh "$here/base.sh" "$1"; }

build_layer() {
  local scratch=$cache/scratch packages
  mapfile -t packages <"$here/packages.txt"
  rm -rf "$scratch"
  mkdir -p "$1/etc" "$scratch"/{root,work}
  cp /etc/resolv.conf "$1/etc/"
  # shellcheck disable=SC2016
  run_isolated sh -c 'mount -t overlay -o "$1" overlay "$0" && shift && exec chroot "$0" sh -s "$@"' \
    "$scratch/root" "lowerdir=$base,upperdir=$1,workdir=$scratch/work" "${packages[@]}" <"$here/customize.sh"
  rm -rf "$scratch"
}

ensure_built() {
  local directory=$1 builder=$2
  [ ! -d "$directory" ] || return 0
  # The directory holds setuid programs, which no other user should reach.
  install -d -m 700 "$cache"
  (
    flock 9
    [ ! -d "$directory" ] || exit 0
    echo "Building $directory for the tests on systemd hosts. Its log is $directory.log." >&2
    rm -rf "$directory.new"
    "$builder" "$directory.new" >"$directory.log" 2>&1
    mv "$directory.new" "$directory"
  ) 9>"$cache/lock"
}

ensure_built "$base" build_base
ensure_built "$layer" build_layer
echo "$layer:$base"
