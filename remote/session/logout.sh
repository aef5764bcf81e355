# shellcheck shell=sh disable=SC2034,SC2154
# Detects whether systemd kills a login's processes at logout, and moves jobs to their own scope if it does.

# Sets hw_unit to the systemd unit that holds this shell, if there is one.
hw_find_unit() {
  hw_unit=
  while read -r hw_line; do
    case $hw_line in 0::* | *:name=systemd:*) hw_unit=${hw_unit:-${hw_line##*/}} ;; esac
  done </proc/$$/cgroup
}

# Whether this shell is in a per-connection service, all of whose processes are killed at disconnect.
hw_is_in_connection_unit() {
  case $hw_unit in user@*) return 1 ;; *@*.service) ;; *) return 1 ;; esac
  case $(systemctl show -p KillMode "$hw_unit") in *=process | *=none) return 1 ;; esac
}

# hw_query_logind PROPERTY...
hw_query_logind() {
  busctl --timeout=5 get-property org.freedesktop.login1 /org/freedesktop/login1 \
    org.freedesktop.login1.Manager "$@"
}

hw_can_logind_kill() {
  case $hw_unit in session-*.scope) ;; *) return 1 ;; esac
  case $(hw_query_logind KillUserProcesses KillOnlyUsers) in '' | "b false${hw_newline}as 0") return 1 ;; esac
}

# Sets hw_scope to a command prefix that creates a systemd scope, if jobs need one and are allowed one. A
# user's service manager outlives the login only if lingering is enabled.
hw_select_scope() {
  [ -z "$hw_scope_selected" ] || return
  hw_scope_selected=1
  hw_find_unit
  hw_is_in_connection_unit || hw_can_logind_kill || return
  if [ "$hw_uid" = 0 ]; then
    hw_scope='systemd-run --scope --quiet --description=hostwave'
  elif [ -e "/var/lib/systemd/linger/$hw_user" ]; then
    hw_scope="env XDG_RUNTIME_DIR=/run/user/$hw_uid systemd-run --user --scope --quiet --description=hostwave"
  fi
  $hw_scope true >/dev/null || hw_scope=
}

# Replies with whether jobs get their own scope, the unit that would kill them, the login user and logind's
# settings.
hw_check_logout() {
  hw_select_scope
  hw_send_fields "${hw_scope:+escapes}"
  if hw_is_in_connection_unit; then hw_send_fields "$hw_unit"; else hw_send_fields ''; fi
  # Under sudo, the jobs still belong to the session of the user who logged in.
  hw_send_fields "${hw_login:-$hw_user}"
  hw_send_command_output hw_query_logind KillUserProcesses KillOnlyUsers KillExcludeUsers
  hw_send_command_output cat /etc/systemd/logind.conf /etc/systemd/logind.conf.d/*.conf
}

# With log_subcmds or intercept, sudo traces all of its descendants, and they cannot exec after sudo has
# exited. sudo exits with this shell, so in that case the shell waits for its jobs before it exits.
hw_wait_on_exit_if_traced() {
  hw_traced=
  case $LD_PRELOAD in *sudo_intercept*) hw_traced=1 ;; esac
  while read -r hw_line hw_scratch; do
    [ "$hw_line" = TracerPid: ] || continue
    [ "$hw_scratch" = 0 ] || hw_traced=1
    break
  done </proc/$$/status
  [ -n "$hw_traced" ] || return
  hw_on_pipe='exit'
  trap hw_await_supervisors EXIT
  trap exit HUP PIPE
}

hw_await_supervisors() {
  trap '' HUP PIPE
  hw_release_supervisor
  for hw_supervisor in $hw_supervisors; do
    while hw_is_alive "$hw_supervisor"; do sleep 1; done
  done
}
