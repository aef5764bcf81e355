# shellcheck shell=sh disable=SC2034,SC2154
# Draining: a command has exited, but another process still holds its output open. A poll waits for a filter,
# as in "exec > >(ts)", but not for a daemon.

# Whether a filter may still be writing output. Times are in centiseconds.
hw_is_filter_active() {
  hw_read_clock
  [ -z "$hw_due" ] || [ "$hw_now" -lt "$hw_due" ] || return
  hw_find_filter
  case $hw_filter in
    finishing) hw_idle_timeout=3000 hw_total_timeout=60000 ;;
    possible) hw_idle_timeout=100 hw_total_timeout=500 ;;
    *) return 1 ;;
  esac
  [ "$hw_now" -lt $((hw_exited_at + hw_total_timeout)) ] || return
  hw_read_file_size "$hw_job.out"
  hw_out_size=$hw_size
  hw_read_file_size "$hw_job.err"
  hw_size=$((hw_out_size + hw_size)) hw_out_size=
  [ "$hw_size" != "$hw_drained_size" ] && hw_write_log drained "$hw_now" "$hw_size" && return
  [ "$hw_now" -lt $((${hw_drained_at:-$hw_exited_at} + hw_idle_timeout)) ]
}

# A filter is a process of the job that reads a pipe. Sets hw_filter to "finishing" if the pipe has no
# writer left, so that the filter should end by itself, and to "possible" if it may be part of a daemon.
hw_find_filter() {
  hw_filter=possible
  [ -f /proc/self/stat ] || return
  hw_filter=
  hw_find_members "${hw_leader%:*}"
  for hw_member in $hw_members; do
    hw_input=/proc/${hw_member%:*}/fd/0
    [ -p "$hw_input" ] || continue
    hw_read_process "${hw_member%:*}" || continue
    hw_filter=possible
    # "echo config | daemon &" ignores INT, as all that "&" starts does. So does a filter behind a FIFO.
    [ $((hw_ignored_signals & 2)) = 0 ] || hw_is_fifo "$hw_input" || continue
    hw_has_writer "$hw_input" && continue
    hw_filter=finishing
    return
  done
}

hw_is_fifo() {
  # shellcheck disable=SC2012
  case $(ls -l "$1") in *' pipe:['*) return 1 ;; esac
}

# hw_has_writer PIPE: a writer may have left the job's session, so every process is looked at.
hw_has_writer() {
  for hw_path in /proc/[0-9]*; do
    for hw_scratch in 0 1 2 3 4 5 6 7 8 9; do
      # shellcheck disable=SC3013
      [ "$hw_path/fd/$hw_scratch" -ef "$1" ] || continue
      # The second line has the flags, whose last digit is the access mode.
      { read -r hw_line && read -r hw_line; } <"$hw_path/fdinfo/$hw_scratch"
      case $hw_line in *[12]) return ;; esac
    done
  done
  return 1
}

# On a busy host the last output may still be in a pipe. A copier that is asleep has emptied its own.
hw_await_copiers() {
  hw_read_clock
  hw_deadline=$((hw_now + hw_kill_grace))
  hw_find_members "${hw_supervisor%:*}"
  for hw_member in $hw_members; do
    while hw_read_process "${hw_member%:*}" && [ "$hw_process_state" != S ] && [ "$hw_now" -lt "$hw_deadline" ]; do
      hw_sleep_centiseconds 1
    done
  done
}
