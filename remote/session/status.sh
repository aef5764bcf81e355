# shellcheck shell=sh disable=SC2034,SC2154
# Job status. Polling a running job does not fork.

# Sets hw_state for hw_job.
hw_read_state() {
  hw_read_log
  hw_active='' hw_state=${hw_claim:-absent}
  [ "$hw_claim" = run ] || return 0
  if [ "$hw_claim_boot" = "$hw_boot" ] && [ -z "$hw_output_lost" ]; then
    # A process may have written its last record just before it died, so reread the log after each failed
    # check.
    if hw_is_alive "$hw_supervisor" || { hw_read_log && [ -z "$hw_rc" ] && hw_is_alive "$hw_leader"; }; then
      hw_active=1
    else
      hw_read_log
    fi
  fi
  if hw_is_stopping; then
    hw_state=running
  elif [ -n "$hw_active" ]; then
    hw_state=running
    [ -z "$hw_rc" ] || hw_state=draining
  elif [ -n "$hw_rc$hw_stop_reason" ]; then
    hw_state=exited
  elif [ "$hw_claim_boot" = "$hw_boot" ]; then
    hw_state=killed
  else
    hw_state=rebooted
  fi
}

# A stopped job has not ended until all of its group has. The wait is bounded, because the shell
# that is stopping it can be killed.
hw_is_stopping() {
  [ -n "$hw_stop_reason" ] && [ -z "$hw_kill_signal" ] && [ "$hw_claim_boot" = "$hw_boot" ] || return
  hw_read_clock
  [ "$hw_now" -lt $((hw_stopped_at + hw_kill_grace * 3)) ]
}

# hw_poll_job JOB MAX_OUTPUT [settle|now] [exact]: with "settle", a daemon that holds the output does not
# delay the result. With "now", neither does a filter.
hw_poll_job() {
  hw_job=$1
  hw_read_state
  case $hw_state in running | draining) hw_subscribe_to_exit ;; esac
  if [ "$hw_state" = running ] && [ -n "$hw_due" ]; then
    # The timer may have been killed.
    hw_read_clock
    [ "$hw_now" -le $((hw_due + hw_clock_tolerance)) ] || hw_request_stop timeout
  elif [ "$hw_state" = draining ] && [ -n "$3" ] && { [ "$3" = now ] || ! hw_is_filter_active; }; then
    hw_await_copiers
    hw_state=exited
  fi
  hw_send_fields "$hw_state"
  case $hw_state in
    absent | running | draining) return ;;
    exited)
      hw_send_fields "${hw_rc:--${hw_kill_signal:-15}}" "$hw_stop_reason" "$hw_output_lost" "$hw_notes" \
        $((${hw_exited_at:-$hw_stopped_at} - hw_claimed_at))
      ;;
  esac
  # With no supervisor at the end, nobody has removed the job's files.
  [ -n "$hw_rc" ] || hw_remove_paths "$hw_job".in-* "/dev/shm/hostwave-${hw_job##*/}.in-$hw_claim_attempt"
  [ "$hw_state" != withdrawn ] || return
  hw_send_output "$hw_job.out" "$hw_out_size" "$2" "$4"
  hw_send_output "$hw_job.err" "$hw_err_size" "$2" "$4"
}

# Subscribes this session to the job's exit notification, then rereads the state in case the job has just
# ended.
hw_subscribe_to_exit() {
  [ "$hw_launcher" != "$hw_notify_target" ] && [ "$hw_notify_target" != - ] || return
  read -r hw_listener <"$hw_job.bell" && [ "$hw_listener" = "$hw_notify_target" ] && return
  echo "$hw_notify_target" >"$hw_job.bell"
  hw_read_state
}

# hw_find_processes JID: replies with whether any process of the job is alive, without reading the job's
# files.
hw_find_processes() {
  if [ ! -f /proc/$$/environ ] || ! { command -v tr && command -v grep; } >/dev/null; then
    hw_send_fields unknown
  elif cat /proc/[0-9]*/environ | tr '\000' '\n' | grep -qxF "HOSTWAVE_JID=$1"; then
    hw_send_fields some
  else
    hw_send_fields none
  fi
}
