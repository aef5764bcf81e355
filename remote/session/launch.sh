# shellcheck shell=sh disable=SC2034,SC2154
# Launching a job, and withdrawing one whose launch may be in flight.

# hw_launch_job MAX_OUTPUT LAUNCH_ARGS JOB_ARGS PREPARATION: LAUNCH_ARGS and JOB_ARGS are the quoted arguments
# of hw_set_launch and hw_supervise_job. PREPARATION is a command that stores the job's small files, and
# replies with an error if it fails.
hw_launch_job() {
  eval "$4" || return
  hw_max_output=$1
  eval "hw_set_launch $2"
  hw_launch_dir=${hw_job%/*}
  set -- "hw_set_launch $2; hw_supervise_job $3"
  hw_read_log
  if [ -z "$hw_claim" ] && hw_find_claim "${hw_job##*/}" && [ "$hw_dir" != "${hw_job%/*}" ]; then
    hw_send_fields refused job_dir_changed "${hw_job%/*}"
  elif [ -z "$hw_claim" ] && hw_check_launch && true >>"$hw_marker" && hw_start_job "$1"; then
    hw_send_fields running
    return
  elif hw_read_log && [ -n "$hw_claim" ]; then
    hw_poll_job "$hw_job" "$hw_max_output"
  elif ! hw_check_launch; then
    hw_send_fields refused "$hw_reject_code" "${hw_job%/*}"
  elif true >>"$hw_marker" && true >>"$hw_job.out" && true >>"$hw_job.err" && echo >>"$hw_job.log"; then
    hw_send_fields refused launch_failed "${hw_job%/*}"
  else
    hw_report_write_error "${hw_job%/*}"
  fi
  [ "$hw_uploads" = 0 ] || [ "$hw_claim_attempt" = "$hw_attempt" ] || hw_remove_uploads "$hw_files"
}

# hw_start_job COMMAND: reuses an idle supervisor, which saves two forks and a shell startup.
hw_start_job() {
  if ! { hw_is_supervisor_idle && hw_send_to_supervisor "$1"; }; then
    hw_release_supervisor
    if ! { hw_start_supervisor && hw_send_to_supervisor "$1"; }; then
      hw_release_supervisor
      return 1
    fi
    [ -z "$hw_traced" ] || { hw_read_log && hw_supervisors="$hw_supervisors $hw_supervisor"; }
  fi
  hw_last_job=$hw_job
  # A supervisor ends along with its timer.
  [ "$hw_time_limit" = 0 ] || hw_release_supervisor
}

# hw_put_file FILE MARKER SIZE [FORMAT]: writes a small file, or checks one that another shell wrote.
hw_put_file() {
  # shellcheck disable=SC2059
  if [ $# = 4 ]; then
    true >>"$2" && printf "$4" >"$1"
  else
    [ -f "$1" ] && hw_read_file_size "$1" && [ "$hw_size" = "$3" ]
  fi && return
  if [ -d "${1%/*}" ]; then hw_report_write_error "${1%/*}"; else hw_send_fields refused job_dir_changed "${1%/*}"; fi
  return 1
}

# hw_remove_uploads FILES
hw_remove_uploads() {
  hw_remove_paths "$1".*
}

# hw_withdraw_job JOB MAX_OUTPUT DIR_ID BOOT MARKER [cancel]
hw_withdraw_job() {
  hw_job=$1
  hw_read_log
  if [ -z "$hw_claim" ] && hw_matches_launch_identity "$3" "$4"; then
    [ -z "$5" ] || true >>"$5"
    hw_append_claim withdrawn
    if [ -z "$hw_claim" ]; then
      hw_report_write_error "${1%/*}"
      return
    fi
  fi
  hw_read_state
  [ -z "$6" ] || hw_request_stop "$6"
  hw_poll_job "$1" "$2"
}
