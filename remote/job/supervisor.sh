# shellcheck shell=sh disable=SC2034,SC2154
# The supervisor, which claims a job and records its result. It exits on any error. The state of a job without
# a live supervisor is derived from its log and its leader.

# hw_init_supervisor GROUP_TOOL NOTIFY_TARGET UMASK COPIER
hw_init_supervisor() {
  hw_group_tool=$1 hw_notify_target=$2 hw_umask=$3 hw_copier=$4
  # Programs should not inherit the code, and there is no other way to stop exporting a variable.
  set -- "$hw_leader_code" "$hw_locale" "$hw_notify_prefix"
  unset hw_code hw_leader_code hw_locale hw_notify_prefix
  hw_leader_code=$1 hw_locale=$2 hw_notify_prefix=$3
  hw_read_boot
  hw_read_own_id
  hw_configure_shell
}

# hw_supervise_job RUN HOST SCRIPT MAX_OUTPUT [early|piped] [direct]: call hw_set_launch first.
# The claim is written here, after detaching, so that a lost connection cannot leave a claimed job unstarted.
hw_supervise_job() {
  export HOSTWAVE_RUN="$1" HOSTWAVE_HOST="$2" HOSTWAVE_JID="${hw_job##*/}"
  hw_script=$3 hw_max_output=$4 hw_direct=$6 hw_signalled=
  hw_check_launch || exit

  # Steps that can fail come before the claim, while a failure still means "not started".
  [ "$5" != piped ] || hw_pipe_script || exit
  exec 3>>"$hw_job.out" 4>>"$hw_job.err" || exit
  # At a shutdown every process gets TERM and HUP at once, and the command may still have things to print.
  trap '' TERM HUP PIPE
  hw_open_output

  hw_append_claim run "$hw_self" "$hw_attempt" "$hw_notify_target" "$hw_time_limit"
  [ "$hw_supervisor $hw_claim_attempt" = "$hw_self $hw_attempt" ] || exit
  # This process may have been suspended since the first check, and an earlier claim removed meanwhile.
  hw_check_launch "$hw_clock_tolerance" || exit
  echo started
  # The command would inherit an ignored signal, but not a handler.
  trap 'hw_signalled=1' TERM HUP
  trap - PIPE
  hw_start_timer
  case $5:$hw_group_tool in early:*setsid) set -- hw_start_leader_early ;; *) set -- hw_start_leader ;; esac
  "$1" "$hw_job" "$hw_files" "$hw_umask" 2>>"$hw_job.log"
  hw_record_result $?
  hw_end_timer
  exec 3>&- 4>&- 8<&-
  unset hw_script HOSTWAVE_RUN HOSTWAVE_HOST HOSTWAVE_JID
  trap - TERM HUP
}

# hw_record_result STATUS
hw_record_result() {
  exec 6>&- 7>&-
  trap '' TERM HUP PIPE
  if [ "$1" -gt 128 ] && hw_read_log && [ -n "$hw_signal_reported" ]; then
    # The host killed the command along with everything else, so it has no result of its own.
    [ -z "$hw_signalled" ] || [ -n "$hw_stop_reason" ] || exit
    set -- $((128 - $1))
    hw_await_orphans
  elif [ "$1" -gt 128 ] && [ -n "$hw_direct" ]; then
    # A module's shell exits with this status when its Python was killed.
    hw_await_orphans
  fi
  hw_read_clock
  [ "$hw_uploads" = 0 ] || rm -rf "$hw_job".in-* "/dev/shm/hostwave-${hw_files##*/}"
  hw_write_log exit "$hw_now" "$1" "$hw_out_copier" "$hw_err_copier"
  # A daemon that the command started may hold the pipes open indefinitely.
  [ -n "$hw_direct" ] || hw_send_notification exit

  hw_await_output
  if ! hw_write_log end "$hw_output_lost" "$hw_out_size" "$hw_size"; then
    hw_send_notification end
    hw_end_timer
    exit
  fi
  hw_pack_result
  hw_send_notification end "$hw_result"
}
