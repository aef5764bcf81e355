# shellcheck shell=sh disable=SC2034,SC2154
# The shell side of a Python module call. The call is passed in hw_call, and never in an argument list.

hw_cache=${hw_job%/*}/cache hw_pid=${hw_self%:*}

hw_write_call() {
  printf '%s\000' "$hw_files" "$HOSTWAVE_RUN" "$HOSTWAVE_HOST" "$HOSTWAVE_JID"
  printf %s "$hw_call"
}

# hw_call_server KEY: runs the call in a fork of the session's preloaded interpreter, and exits with its
# status.
# It returns only if the call was not sent. server.py describes the pipes.
hw_call_server() {
  hw_server_file=
  case $hw_launcher in *:[0-9]*) hw_server_file=$hw_cache/server+$1+${hw_launcher%:*} ;; *) return ;; esac
  # The fork opens these copies, since 1 and 2 are redirected at times.
  exec 5>&1 6>&2
  hw_connect_server 2>/dev/null || return
  hw_add_note "python $hw_python"
  hw_set_fork_as_leader 2>/dev/null || return
  trap '' PIPE
  hw_write_call >&4 2>/dev/null
  exec 4>&-
  read -r hw_status <&3 && exit "$hw_status"
  # The fork was killed, or the module has replaced it with another program.
  while hw_is_alive "$hw_leader" 2>/dev/null; do sleep 1; done
  hw_read_log
  [ -z "$hw_stop_reason" ] || kill "$hw_pid"
  # As for SIGKILL, so that the supervisor waits for the programs that the module had started.
  exit 137
}

# Records the fork as the job's leader, which stop requests kill and polls check. As in hw_register_leader,
# the record is written before the check for a stop, so at least one side observes the other.
hw_set_fork_as_leader() {
  hw_read_process "$hw_fork" || return
  hw_fork=$hw_id
  hw_write_log leader "$hw_fork"
  hw_read_log
  [ -z "$hw_stop_reason" ] || kill "$hw_pid"
  [ "$hw_leader" = "$hw_fork" ]
}

# Sets hw_fork to the pid of a fork that waits for the call on descriptor 4.
hw_connect_server() {
  read -r hw_server hw_python <"$hw_server_file" && hw_is_alive "$hw_server" || return
  hw_pipes=/proc/${hw_server%:*}/fd
  read -r hw_scratch <"$hw_pipes/20" && command eval 'exec 3<"$hw_pipes/22" 4>>"$hw_pipes/21"' || return
  trap '' PIPE
  echo "$hw_pid" >&4
  trap - PIPE
  read -r hw_fork <&3
}

# hw_find_python NAME...: sets hw_python to the first that is installed, or ends the job.
hw_find_python() {
  for hw_python; do
    if command -v "$hw_python" >/dev/null; then
      hw_python=$(command -v "$hw_python")
      [ -x "$hw_python" ] && hw_add_note "python $hw_python" && return
    fi
  done
  hw_add_note no_python
  exit 127
}

# hw_call_python RUNNER MIN_VERSION CORE PYTHON...: runs the call in a new interpreter, which also starts a
# server.
hw_call_python() {
  hw_runner=$hw_cache/$1 hw_min_version=$2 hw_core=$3
  shift 3
  if [ ! -f "$hw_runner" ]; then
    hw_add_note no_runner
    exit 1
  fi
  set -- "$@" "$hw_runner" "$hw_min_version" "$hw_cache" "$hw_core"
  [ -z "$hw_server_file" ] || set -- "$@" "$hw_server_file" "${hw_launcher%:*}"
  exec 3<&- 4>&- 5>&- 6>&-
  hw_write_call 2>/dev/null | {
    # The server must not be identified as a process of this job.
    unset HOSTWAVE_RUN HOSTWAVE_HOST HOSTWAVE_JID
    exec "$@"
  }
}
