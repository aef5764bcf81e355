#!/bin/bash
# Runs systemd hosts until its stdin closes, and then removes every trace of them.
#   boot.sh run DIR CGROUP LAYERS COUNT [NSPAWN_FLAG...]
# DIR/files is copied over each host's root. DIR/pid names a process in the operator's network.
set -eu
step=$1 dir=$2 cgroup=$3 layers=$4 count=$5
shift 5
flags=("$@")
arguments=("$dir" "$cgroup" "$layers" "$count" "${flags[@]}")

run_all() {
  mkdir "$cgroup"
  unshare --net --pid --fork --kill-child --mount-proc "$0" network "${arguments[@]}" <&0 &
  echo $! >"$dir/pid"
  wait $! || true
  until grep -q 'populated 0' "$cgroup/cgroup.events"; do sleep 0.05; done
  find "$cgroup" -depth -type d -delete
  rm -rf "$dir"
}

# This is process 1 of a namespace that holds every host, so they all end when it does.
start_network() {
  # The names of the networks, and all that the hosts write, live in this mount namespace alone.
  mount -t tmpfs tmpfs /run
  ip link set lo up
  ip link add bridge0 up type bridge
  ip address add 10.77.0.1/24 dev bridge0
  for n in $(seq "$count"); do
    ip netns add "h$n"
    ip link add "veth$n" up master bridge0 type veth peer name eth0 netns "h$n"
    ip -n "h$n" address add "10.77.0.$((10 + n))/24" dev eth0
    ip -n "h$n" link set eth0 up
    ip -n "h$n" link set lo up
    mkdir "$cgroup/h$n"
    (
      echo 0 >"$cgroup/h$n/cgroup.procs"
      NAME=h$n exec nsenter --net="/run/netns/h$n" \
        unshare --cgroup --pid --fork --mount-proc "$0" host "${arguments[@]}"
    ) >"$dir/h$n.log" 2>&1 &
  done
  echo started
  cat >/dev/null
}

# systemd-nspawn sees only this host's own cgroups, and so needs no systemd outside.
boot_host() {
  local disk=/run/$NAME base=${layers##*:} boots=0 status
  mount -t cgroup2 cgroup2 /sys/fs/cgroup
  mkdir -p "$disk"/{root,upper,work} /sys/fs/cgroup/supervisor
  echo 0 >/sys/fs/cgroup/supervisor/cgroup.procs
  mount -t overlay -o "lowerdir=$layers,upperdir=$disk/upper,workdir=$disk/work" overlay "$disk/root"
  cp -r "$dir/files/." "$disk/root/"
  echo "127.0.0.1 localhost $NAME" >"$disk/root/etc/hosts"
  for user in ops pw; do
    chroot "$disk/root" chown -R "$user:" "/home/$user"
  done

  # The image's own systemd-nspawn runs with the image's libraries, so this machine needs none.
  local libraries loader
  libraries=$base/usr/lib/$(uname -m)-linux-gnu
  loader=("$libraries"/ld-linux*)
  while :; do
    boots=$((boots + 1)) status=0
    mkdir "/sys/fs/cgroup/boot$boots"
    (
      echo 0 >"/sys/fs/cgroup/boot$boots/cgroup.procs"
      # The time namespace starts the uptime again from nothing.
      SYSTEMD_NSPAWN_UNIFIED_HIERARCHY=1 exec unshare --time --fork --boottime="-$(cut -d. -f1 /proc/uptime)" \
        "${loader[0]}" --library-path "$libraries:$libraries/systemd" "$base/usr/bin/systemd-nspawn" \
        --quiet --boot --directory="$disk/root" --machine="$NAME" --register=no --keep-unit \
        --console=read-only --link-journal=no --resolv-conf=off --timezone=off "${flags[@]}"
    ) || status=$?
    # 133 is how systemd-nspawn says that the host asked to reboot.
    [ "$status" = 133 ] || break
  done
  echo "$NAME is off, with status $status"
}

case $step in
  run) run_all ;;
  network) start_network ;;
  host) boot_host ;;
esac
