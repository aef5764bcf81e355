# shellcheck shell=sh disable=SC2034,SC2154
# Removing what jobs leave behind.

# Forks only if there is something to remove.
hw_remove_paths() {
  for hw_path; do
    if [ -e "$hw_path" ]; then
      rm -rf "$@"
      return
    fi
  done
}

# hw_clean_job JOB
hw_clean_job() {
  hw_job=$1
  hw_read_state
  case $hw_state in
    absent | running) hw_send_fields "$hw_state" ;;
    *)
      if hw_remove_paths "$1.out" "$1.err" "$1.bell" "$1".in-*; then
        hw_send_fields cleaned
      else
        hw_report_write_error "${1%/*}"
      fi
      ;;
  esac
}

# hw_list_runs MARKER_PREFIX
hw_list_runs() {
  for hw_path in "$1"*; do
    [ -e "$hw_path" ] && hw_send_fields "${hw_path#"$1"}"
  done
}

# hw_purge_run DIR/RUN MARKER LAUNCH_LIFETIME
# A launch may still be in flight, and would find no claim. The marker is kept to reject it until it has
# expired.
hw_purge_run() {
  hw_run_path=$1 hw_marker=$2 hw_lifetime=$3 hw_retained='' hw_job=''
  if [ ! -e "$hw_marker" ]; then
    hw_send_fields purged
    return
  fi
  hw_release_cache "${1%/*}" "${1##*/}"
  hw_retire_run
  [ -n "$hw_retired_at" ] && [ "$hw_now" -gt $((hw_retired_at + hw_lifetime + hw_clock_tolerance)) ] || hw_retained=1
  set --
  for hw_file in "$hw_run_path".[0-9]*.*.*; do
    hw_scratch=${hw_file%.*}
    case ${hw_scratch##*.} in in-*) hw_scratch=${hw_scratch%.*} ;; esac
    if [ "$hw_scratch" != "$hw_job" ]; then
      hw_job=$hw_scratch
      hw_read_state
    fi
    if [ "$hw_state" = running ] || { [ -z "$hw_retired_at" ] && [ "$hw_file" = "$hw_job.log" ]; }; then
      hw_retained=1
    else
      set -- "$@" "$hw_file"
    fi
    if [ $# -ge 200 ]; then
      hw_remove_paths "$@" || hw_retained=1
      set --
    fi
  done
  if hw_remove_paths "$@" && [ -z "$hw_retained" ] && hw_remove_paths "$hw_marker"; then hw_send_fields purged; else hw_send_fields kept; fi
}

# Sets hw_retired_at to when this boot first retired the run. It is empty if the disk is too full to record
# that.
hw_retire_run() {
  hw_read_clock
  while read -r hw_scratch hw_retired_at hw_line; do
    [ "$hw_scratch $hw_line" = "retired $hw_boot ." ] && return
  done <"$hw_marker"
  hw_retired_at=
  hw_append_record "$hw_marker" "retired $hw_now $hw_boot" && hw_retired_at=$hw_now
}
