# shellcheck shell=sh disable=SC2034,SC2154
# Starting shells that outlive this one: supervisors, and the shell that stops a job.

# hw_spawn_detached SHELL_ARG...: starts a shell that leads a new process group and has the jobs' code in
# hw_code. It avoids "&", after which dash and ash would have every descendant ignore INT and QUIT.
hw_spawn_detached() {
  # shellcheck disable=SC2016,SC2086
  case $hw_group_tool in
    setsid) hw_run_with_job_code $hw_scope setsid -f "$0" "$@" ;;
    # The second one finds that it leads a group, and forks.
    old-setsid) hw_run_with_job_code $hw_scope setsid setsid "$0" "$@" ;;
    perl) hw_run_with_job_code $hw_scope perl -MPOSIX -e 'exit if fork; setsid; exec @ARGV' "$0" "$@" ;;
    bash) hw_run_with_job_code $hw_scope bash -c 'set -m; "$@" &' bash "$0" "$@" ;;
  esac && return
  # Retry without a systemd scope, and then without -f, which an old setsid lacks.
  if [ -n "$hw_scope" ]; then
    hw_scope=
  elif [ "$hw_group_tool" = setsid ]; then
    hw_group_tool=old-setsid
  else
    return 1
  fi
  hw_spawn_detached "$@"
}

# An inherited notification descriptor would hold the SSH channel open, so it is passed on only as a last
# resort.
hw_run_with_job_code() {
  hw_scratch=-
  [ "$hw_notify_target" != - ] || hw_scratch=9
  # shellcheck disable=SC2016
  eval 'hw_code=$hw_code hw_leader_code=$hw_leader_code hw_locale=$hw_locale hw_notify_prefix=$hw_notify_prefix "$@"' \
    "4<&- 6>&- 7>&- 8<&- 9>&$hw_scratch"
}

# Starts a supervisor, which reads commands from descriptor 7 and responds on 8. It runs jobs sequentially,
# and exits once 7 is closed and its job has ended.
hw_start_supervisor() {
  hw_select_scope
  hw_open_pipe "$hw_files.pipe$$" || return
  exec 4<&5 7>&6
  if hw_open_pipe "$hw_files.pipe$$"; then
    exec 8<&5 5<&-
    hw_spawn_detached -s <&4 >&6
  fi
  hw_scratch=$?
  exec 4<&- 5<&- 6>&-
  hw_init_call="eval \"\$hw_code\"; hw_init_supervisor $hw_group_tool $hw_notify_target $hw_umask $hw_copier;"
  return "$hw_scratch"
}

hw_release_supervisor() {
  exec 7>&- 8<&-
  hw_last_job=
}

# hw_send_to_supervisor COMMAND: succeeds if the supervisor has claimed the job and will start it.
hw_send_to_supervisor() {
  # The supervisor may have died since its last job.
  trap '' PIPE
  printf '{ %s %s; }\n' "$hw_init_call" "$1" >&7
  # shellcheck disable=SC2064
  trap "$hw_on_pipe" PIPE
  hw_init_call=
  read -r hw_scratch <&8 && [ "$hw_scratch" = started ]
}

# A supervisor is idle once the log of its last job is complete.
hw_is_supervisor_idle() {
  [ -n "$hw_last_job" ] || return
  set -- "$hw_job"
  hw_job=$hw_last_job
  hw_read_log
  hw_job=$1
  [ -n "$hw_output_lost" ]
}

# hw_request_stop REASON: returns once the stop is recorded. A detached shell then terminates the job.
hw_request_stop() {
  [ "$hw_state" = running ] && [ -z "$hw_rc" ] && ! hw_is_stopping || return
  # shellcheck disable=SC2016
  hw_scratch=$(hw_spawn_detached -c 'eval "$hw_code"; hw_stop_job "$@"' "$0" "$hw_job" "$1")
}
