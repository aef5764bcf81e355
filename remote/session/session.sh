# shellcheck shell=sh disable=SC2034,SC2154
# The persistent shell that a worker keeps open. No code here may exit it: no "exit", and no redirection that
# can fail on a special built-in such as ":" or "exec".

# hw_handle_request NONCE FUNCTION ARG...: the reply is NONCE< then each field and NONCE, and then NONCE>.
# Fields gather in hw_reply, so that most replies are one write and one packet.
hw_handle_request() {
  hw_nonce=$1 hw_reply="$1<"
  shift
  "$@" </dev/null
  printf '%s\n' "$hw_reply$hw_nonce>"
}

hw_send_fields() {
  for hw_field; do hw_reply=$hw_reply$hw_field$hw_nonce,; done
}

# hw_send_command_output COMMAND...: a field of any bytes.
hw_send_command_output() {
  printf %s "$hw_reply"
  "$@"
  hw_reply=$hw_nonce,
}

# hw_open_session LOGIN NOTIFY_PREFIX: LOGIN is the login user, if this is a become shell. NOTIFY_PREFIX is
# set on a terminal, where it distinguishes exit notifications from replies.
hw_open_session() {
  hw_login=$1 hw_notify_prefix=$2
  if [ -n "$hw_notify_prefix" ]; then exec 9>&1; else exec 9>&2; fi
  exec 2>/dev/null
  # The C locale disables multibyte decoding and speeds up program startup. A command gets the user's locale
  # back.
  hw_locale=${LC_ALL+=$LC_ALL}
  export LC_ALL=C
  hw_configure_shell
  hw_read_boot
  hw_read_own_id
  hw_open_notifications
  hw_read_user
  hw_missing_tools='' hw_on_pipe=- hw_scope=
  if [ -n "$hw_login" ]; then
    hw_wait_on_exit_if_traced
    hw_record_session_settings
  fi
  for hw_group_tool in setsid perl bash ''; do command -v "$hw_group_tool" >/dev/null && break; done
  for hw_scratch in cat dd id ls mkdir rm sleep; do
    command -v "$hw_scratch" >/dev/null || hw_missing_tools="$hw_missing_tools $hw_scratch"
  done
  hw_send_fields ready
}

# Reads the umask, the user and the implementation of tee.
hw_read_user() {
  hw_user=$(
    umask
    id
    exec tee --version
  )
  umask 077
  hw_umask=${hw_user%%"$hw_newline"*} hw_user=${hw_user#*"$hw_newline"}
  hw_copier='cat'
  case $hw_user in *'tee (GNU coreutils)'*) hw_copier='tee' ;; esac
  hw_user=${hw_user#*uid=} hw_user=${hw_user%% gid=*}
  hw_uid=${hw_user%%\(*}
  hw_user=${hw_user#*\(} hw_user=${hw_user%\)}
  hw_home=
  # "sudo -E" and "su -m" keep the HOME of the user who logged in.
  case $hw_login:$hw_user in :* | *:*[!A-Za-z0-9._-]*) ;; *) eval "hw_home=~$hw_user" ;; esac
  case $hw_home in /*) ;; *) hw_home=$HOME ;; esac
}

# Jobs send exit notifications to /proc/PID/fd/9 of this shell, so a later session can subscribe to a job. A
# socket cannot be opened that way, nor can a pipe of the user who ran sudo, so cat relays those. If that
# fails too, hw_notify_target is "-" and the jobs of this session inherit the descriptor.
hw_open_notifications() {
  hw_notify_target=-
  [ -z "$hw_notify_prefix" ] || return
  hw_notify_target=$hw_self
  true >>/proc/$$/fd/9 && return
  if hw_open_pipe; then
    cat <&5 >&9 5<&- 6>&- &
    hw_relay=$!
    exec 9>&6
  else
    hw_notify_target=-
  fi
  exec 5<&- 6>&-
}
