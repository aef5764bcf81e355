# shellcheck shell=sh disable=SC2034,SC2154
# Pipes, and new shells in process groups of their own.

# Sets hw_exec_prefix, a prefix for "exec" that stops a failed redirection from exiting the shell. bash 3.2
# crashes on "command exec", and bash needs no prefix outside POSIX mode. In that mode it also reports a
# child's death by signal on stderr, like other shells, which is the only way to distinguish that from "exit
# 137".
hw_configure_shell() {
  hw_exec_prefix='command'
  [ -n "$BASH_VERSION" ] || return 0
  hw_exec_prefix=
  # shellcheck disable=SC3040
  set +o posix
}

# hw_open_pipe [FIFO]: opens a pipe, with its read end on descriptor 5 and its write end on 6. This needs no
# fork if the shell implements here-documents as pipes. Without /proc, it creates a named pipe at FIFO.
hw_open_pipe() {
  hw_open_unnamed_pipe && return
  [ -n "$1" ] && mkfifo "$1" || return
  # shellcheck disable=SC2094
  $hw_exec_prefix exec 6<>"$1" 5<"$1" 6>"$1"
  hw_scratch=$?
  rm -f "$1"
  return "$hw_scratch"
}

hw_open_unnamed_pipe() {
  [ -d /proc/$$ ] || return
  $hw_exec_prefix exec 5<<END

END
  [ -p /proc/$$/fd/5 ] || [ -z "$BASH_VERSION" ] || eval 'exec 5< <(echo)'
  [ -p /proc/$$/fd/5 ] && read -r hw_scratch <&5 && $hw_exec_prefix exec 6>/proc/$$/fd/5
}

# Replaces hw_script, which is too long for the environment, with one that reads it from a pipe on
# descriptor 8. The braces make a truncated script a syntax error.
hw_pipe_script() {
  hw_open_pipe "$hw_files.pipe$$" || return
  (
    exec </dev/null >&6 5<&- 6>&- 9>&-
    printf '{ exec 8<&-\n%s\n}' "$hw_script"
  ) &
  exec 8<&5 5<&- 6>&-
  # shellcheck disable=SC2016,SC2089
  hw_script='eval "$(cat <&8)"'
}

# hw_start_leader_early JOB FILES UMASK: evaluates the script in a subshell, which saves a shell startup.
# hw_setsid is then set, and the script must exec any program through it. If the script returns, it is rerun
# in a new shell.
# shellcheck disable=SC2317
hw_start_leader_early() (
  exec </dev/null >&7 2>/dev/null 3>&- 4>&- 7>&- 9>&-
  if hw_read_process self; then
    hw_self=$hw_id hw_setsid=setsid
    hw_register_leader "$3"
    hw_evaluate_script
    exec 6>&2 2>/dev/null 3>&- 4>&- 5>&-
  fi
  # shellcheck disable=SC2090
  export hw_leader_code hw_script hw_locale
  exec setsid "$0" -c "$hw_leader_call" "$0" "$@"
)

hw_evaluate_script() {
  eval "$hw_script"
  exit
}

# shellcheck disable=SC2016
hw_leader_call='eval "$hw_leader_code"; hw_run_script "$@"'

# hw_start_leader ARG...: calls hw_run_script in a shell that leads a new process group, and waits for that.
# The shell gets its code through the environment, which keeps process lists readable. Descriptors are closed
# on the program itself, since an old bash would leak the copies that it keeps while a function is redirected.
hw_start_leader() {
  set -- "$0" -c "$hw_leader_call" "$0" "$@"
  # shellcheck disable=SC2016
  case $hw_group_tool in
    *setsid) set -- setsid "$@" ;;
    perl) set -- perl -MPOSIX -e 'setsid; exec @ARGV' "$@" ;;
    bash) set -- bash -c 'set -m; "$@"; exit $?' bash "$@" ;;
  esac
  hw_leader_code=$hw_leader_code hw_script=$hw_script hw_locale=$hw_locale "$@" \
    </dev/null >&7 3>&- 4>&- 7>&- 9>&-
}
