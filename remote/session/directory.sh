# shellcheck shell=sh disable=SC2034,SC2154
# Finding or making the job directory.

# The parents of fallback job directories, used while the configured one's disk is full so that a job can free
# space.
hw_fallback_parents='/var/tmp /tmp /dev/shm'

# hw_inspect_host DIR NEW_ID FALLBACK JID: a directory with a claim on JID takes precedence. FALLBACK selects
# when to use a fallback directory: "last" if DIR is not writable, "become" likewise but only for a become
# user, and "now" because a write to DIR has just failed.
hw_inspect_host() {
  if [ -z "$hw_group_tool" ]; then
    hw_send_fields refused no_process_groups ''
  elif [ -n "$hw_missing_tools" ]; then
    hw_send_fields refused missing_tools "${hw_missing_tools# }"
  elif ! hw_choose_dir "$@"; then
    hw_report_write_error "$1"
  elif [ "$hw_version" != 1 ]; then
    hw_send_fields refused job_dir_version "$hw_dir"
  else
    hw_read_clock
    hw_send_fields identity "$hw_user" "$hw_dir" "$hw_dir_id" "$hw_boot" "$hw_now"
  fi
}

hw_choose_dir() {
  hw_new_id=$2 hw_configured_dir=$1
  case $1 in /*) ;; *) return 1 ;; esac
  case $3 in
    now)
      [ -n "$4" ] && hw_find_claim "$4" "$1" "$1/hostwave-$hw_uid" && return
      set --
      for hw_parent in $hw_fallback_parents; do
        hw_is_full "$hw_parent" || set -- "$@" "$hw_parent/hostwave-$hw_uid"
      done
      ;;
    *)
      [ -n "$4" ] && hw_find_claim "$4" && return
      hw_parent=
      case $3:$hw_login in last:* | become:?*) hw_parent=/var/tmp ;; esac
      set -- "$1" "$1/hostwave-$hw_uid" ${hw_login:+"$1.hostwave-$hw_uid"} ${hw_parent:+"$hw_parent/hostwave-$hw_uid"}
      ;;
  esac
  # Prefer a directory that is in use, so that the choice does not change while a job runs.
  for hw_dir; do
    hw_is_in_use && return
  done
  for hw_dir; do
    if [ -d "$hw_dir" ]; then
      hw_is_dir_owner || continue
      # shellcheck disable=SC2012
      case $(ls -dLl "$hw_dir") in d????w* | d???????w*) continue ;; esac
    else
      hw_make_dir || continue
      hw_is_dir_owner || continue
    fi
    hw_append_record "$hw_dir/hostwave.id" "format 1 $hw_new_id"
    hw_read_dir_id "$hw_dir" && return
  done
  return 1
}

hw_is_in_use() {
  hw_is_dir_owner && hw_is_owner "$hw_dir/hostwave.id" && hw_read_dir_id "$hw_dir"
}

# hw_find_claim JID [DIR...]: sets hw_dir to a directory in which the job was claimed. That may be a fallback
# directory from when the disk was full, or the default one from before another was configured.
hw_find_claim() {
  hw_jid=$1 hw_requested_job=$hw_job
  shift
  set -- "$@" "$hw_home/.hostwave/jobs"
  for hw_parent in $hw_fallback_parents; do set -- "$@" "$hw_parent/hostwave-$hw_uid"; done
  hw_claim=
  for hw_dir; do
    hw_job=$hw_dir/$hw_jid
    [ -s "$hw_job.log" ] && hw_is_in_use && hw_read_log && [ -n "$hw_claim" ] && break
  done
  hw_job=$hw_requested_job
  [ -n "$hw_claim" ]
}

# If root created a directory outside its home, the login user's runs could not use it. The mode is explicit
# because PAM may widen the umask, and a default ACL overrides it.
hw_make_dir() {
  if [ -n "$hw_login" ] && [ "$hw_uid $hw_dir" = "0 $hw_configured_dir" ] && [ "${hw_dir#"$hw_home"/}" = "$hw_dir" ]; then
    # shellcheck disable=SC2016
    set -- -c 'umask 077; mkdir -p -m 700 "$0"' "$hw_dir"
    su -s /bin/sh -- "$hw_login" "$@" >/dev/null || sudo -n -u "$hw_login" /bin/sh "$@" >/dev/null
  fi
  # shellcheck disable=SC2174
  [ -d "$hw_dir" ] || mkdir -p -m 700 "$hw_dir"
}

hw_is_owner() {
  # shellcheck disable=SC3067
  [ -O "$1" ]
}

# Only the configured path may be a symbolic link. Any user could have created the other paths.
hw_is_dir_owner() {
  hw_is_owner "$hw_dir" && { [ "$hw_dir" = "$hw_configured_dir" ] || [ ! -h "$hw_dir" ]; }
}

# hw_report_write_error DIR: replies with the reason why a write to DIR failed.
hw_report_write_error() {
  hw_scratch=$1
  while [ ! -e "$hw_scratch" ] && [ "${hw_scratch%/*}" != "$hw_scratch" ]; do hw_scratch=${hw_scratch%/*}; done
  if [ -d "$hw_scratch" ] && [ -w "$hw_scratch" ] && hw_is_full "$hw_scratch"; then
    hw_send_fields refused disk_full "$1"
  else
    hw_send_fields refused job_dir_unwritable "$1"
  fi
}

# hw_is_full DIR: whether the file system has at most 1 MiB or 8 inodes free.
hw_is_full() {
  { hw_read_free_space "$1" && [ "$hw_free" -le 1024 ]; } || { hw_read_free_space "$1" i && [ "$hw_free" -le 8 ]; }
}

# hw_read_free_space DIR [i]: sets hw_free, in KiB or in inodes.
hw_read_free_space() {
  # shellcheck disable=SC2046
  set -- $(df "-P${2:-k}" "$1")
  # The names of the device and of the mount point may hold spaces, so count back from the percentage.
  while [ $# -ge 4 ]; do
    case $4 in
      *[0-9]%)
        hw_free=$3
        return
        ;;
    esac
    shift
  done
  return 1
}
