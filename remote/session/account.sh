# shellcheck shell=sh disable=SC2034,SC2154
# A become shell serves many steps, and must behave as if sudo had started it for each of them.

# hw_print_session_files [FILE...]: prints FILE and the files from which sudo, su, doas, PAM and a login
# shell set up a session.
hw_print_session_files() {
  exec cat "$@" /etc/environment /etc/default/locale /etc/locale.conf /etc/login.defs \
    /etc/security/pam_env.conf /etc/security/group.conf /etc/security/limits.conf /etc/security/limits.d/* \
    /etc/sudoers /etc/sudoers.d/* /etc/doas.conf /etc/pam.d/su* /etc/pam.d/doas /etc/pam.d/*-session* \
    /etc/pam.d/system-auth /etc/profile /etc/profile.d/* /etc/bash.bashrc /etc/bashrc \
    "$hw_home/.pam_environment" "$hw_home/.profile" "$hw_home/.bash_profile" "$hw_home/.bash_login" \
    "$hw_home/.bashrc" "$hw_home/.zshenv" "$hw_home/.zprofile"
}

# Prints the same files, with only this user's part of the user and group databases.
hw_print_session_settings() {
  id "$hw_user"
  grep "^$hw_user:" /etc/passwd
  hw_print_session_files
}

hw_record_session_settings() {
  hw_session_files=$(hw_print_session_files /etc/passwd /etc/group)
  hw_session_settings=$(hw_print_session_settings)
}

# Rejects a launch if a new become shell would differ from this one. The common case costs one fork, and
# changes to other users' accounts are ignored.
hw_require_current_session() {
  hw_text=$(hw_print_session_files /etc/passwd /etc/group)
  [ "$hw_text" != "$hw_session_files" ] || return 0
  if [ "$(hw_print_session_settings)" != "$hw_session_settings" ]; then
    hw_send_fields refused become_shell_stale "$hw_user"
    return 1
  fi
  hw_session_files=$hw_text
}

# Ends this shell after its idle helper processes, since userdel and usermod refuse a user who has any.
# Running jobs are not affected.
hw_exit_session() {
  set --
  if hw_is_supervisor_idle; then set -- "$hw_supervisor"; fi
  hw_release_supervisor
  for hw_path in "$hw_launch_dir"/cache/server+*"+$$"; do
    { read -r hw_server hw_scratch <"$hw_path" && hw_is_alive "$hw_server"; } || continue
    kill -KILL "${hw_server%:*}"
    hw_remove_paths "$hw_path"
    set -- "$@" "$hw_server"
  done
  if [ -n "$hw_relay" ] && hw_read_process "$hw_relay"; then set -- "$@" "$hw_id"; fi
  exec 9>&-
  hw_read_clock
  hw_deadline=$((hw_now + hw_clock_tolerance))
  for hw_member; do
    while hw_is_alive "$hw_member" && [ "$hw_now" -lt "$hw_deadline" ]; do hw_sleep_centiseconds 1; done
  done
  exit
}
