# shellcheck shell=sh disable=SC2034
# Sets hw_shell to the user's login shell. Under sudo, or for a service account, it is /bin/sh.
hw_find_login_shell() {
  hw_shell=/bin/sh
  case ${SHELL-} in */nologin | */false) return ;; esac
  [ -n "${SUDO_USER-}" ] || [ ! -x "${SHELL-}" ] || hw_shell=$SHELL
}
