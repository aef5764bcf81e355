# shellcheck shell=sh disable=SC2034,SC2154
# Stopping a job, at its time limit or on request. Neither needs the supervisor to be alive.

# The delay from TERM to KILL, in centiseconds.
hw_kill_grace=500

# The timer holds the log open, so that it finds the leader even if the directory is removed.
hw_start_timer() {
  hw_timer_due=$hw_due
  [ -n "$hw_timer_due" ] || return
  exec 5<"$hw_job.log"
  (
    exec </dev/null >/dev/null 3>&- 4>&- 6>&- 7>&-
    # Recheck the clock, because sleep can be killed.
    while [ "$hw_now" -lt "$hw_due" ]; do hw_sleep_centiseconds $((hw_due - hw_now)); done
    hw_parse_log <&5
    hw_terminate_job timeout
  ) &
  hw_timer=$!
  exec 5<&-
}

# Kills the timer along with the supervisor. An expired timer may be stopping the job, so wait for it first.
hw_end_timer() {
  [ -n "$hw_timer_due" ] || return
  hw_read_clock
  [ "$hw_now" -lt "$hw_timer_due" ] || wait "$hw_timer"
  kill -KILL -$$
}

# hw_stop_job JOB REASON: a session runs this in a detached shell.
hw_stop_job() {
  hw_job=$1
  hw_read_log
  hw_terminate_job "$2"
}

# hw_terminate_job REASON: records the stop, and ends the job's processes.
hw_terminate_job() {
  hw_is_alive "${hw_leader:-$hw_supervisor}" || { [ -z "$hw_rc" ] && hw_is_alive "$hw_supervisor" && hw_find_orphan; } || return
  trap '' PIPE
  hw_target=$hw_leader hw_signal=15
  hw_read_clock
  hw_write_log stop "$hw_now" "$1"
  exec >/dev/null
  hw_read_log
  # The leader may have started, or been replaced, just before the stop was recorded.
  hw_target=${hw_leader:-$hw_target}
  # A command that exited first was not stopped, and keeps whatever daemons it left.
  [ -n "$hw_rc" ] && [ -z "$hw_stop_reason" ] && return
  [ -z "$hw_target" ] || hw_kill_session "${hw_target%:*}"
  hw_write_log swept "$hw_signal"
  hw_send_notification end
}

# hw_kill_session PID: sends TERM, and then KILL, to every process group in the session of PID. A group ID is
# not reused while it has members, so a group that is rechecked continuously is safe to signal after its
# leader has died.
hw_kill_session() {
  # A leader that has not created its process group has not run the command yet.
  if hw_read_process "$1" && [ "$hw_group" != "$1" ]; then kill -KILL "$1"; fi
  hw_groups=$1
  hw_find_members "$1"
  hw_signal_groups TERM
  hw_signal_groups CONT
  hw_read_clock
  hw_deadline=$((hw_now + hw_kill_grace)) hw_pause=1
  while hw_signal_groups 0 && hw_has_members "$1"; do
    if [ "$hw_now" -ge "$hw_deadline" ]; then
      hw_signal=9
      hw_find_members "$1"
      break
    fi
    hw_sleep_centiseconds "$hw_pause"
    [ "$hw_pause" -gt 15 ] || hw_pause=$((hw_pause * 2))
  done
  if hw_signal_groups KILL; then hw_sleep_centiseconds 5; fi
}

# Lists the job's live processes, and adds the groups that timeout(1) or "set -m" made in its session.
hw_find_members() {
  hw_members=
  for hw_path in /proc/[0-9]*; do
    hw_read_process "${hw_path#/proc/}" || continue
    case $1 in "$hw_session" | "$hw_group") hw_members="$hw_members $hw_id" ;; *) continue ;; esac
    case " $hw_groups " in *" $hw_group "*) ;; *) hw_groups="$hw_groups $hw_group" ;; esac
  done
}

# A zombie keeps its group from ending, and in a container nobody may ever reap it.
hw_has_members() {
  [ -f /proc/self/stat ] || return 0
  for hw_member in $hw_members; do hw_is_alive "$hw_member" && return; done
  hw_find_members "$1"
  [ -n "$hw_members" ]
}

# Signals each group in hw_groups, and removes those that no longer exist. Fails if none is left.
hw_signal_groups() {
  hw_scratch=
  for hw_group in $hw_groups; do
    kill "-$1" "-$hw_group" && hw_scratch="$hw_scratch $hw_group"
  done
  hw_groups=$hw_scratch
  [ -n "$hw_groups" ]
}
