# shellcheck shell=sh disable=SC2034,SC2154
# A job's own process can be killed while the module or program that it started keeps running. The job has
# not ended then, or a retry or a rescue would run beside that process.

# Waits until the session of hw_leader has no foreground process, or the job is stopped.
hw_await_orphans() {
  # Without /proc, a daemon cannot be distinguished from a foreground process, so wait only for modules.
  [ -f /proc/self/stat ] || [ -n "$hw_direct" ] || return
  hw_orphan=$hw_leader
  while hw_read_log && [ -z "$hw_stop_reason" ] && { hw_is_alive "$hw_orphan" || hw_find_orphan; }; do
    hw_sleep_centiseconds 50
  done
}

# Sets hw_orphan to a foreground process in the session of hw_leader, and fails if there is none.
hw_find_orphan() {
  [ -n "$hw_leader" ] || return
  if [ ! -f /proc/self/stat ]; then
    kill -0 "-${hw_leader%:*}"
    return
  fi
  hw_groups=
  hw_find_members "${hw_leader%:*}"
  for hw_orphan in $hw_members; do
    # A process that "&" started ignores INT.
    hw_read_process "${hw_orphan%:*}" && [ $((hw_ignored_signals & 2)) = 0 ] && return
  done
  return 1
}
