# shellcheck shell=sh
# Execs the command without a fork. The trap fires only if exec fails, which distinguishes a missing program
# from a program that exits with 127.
hw_exec() {
  trap 'hw_add_note unrunnable' EXIT
  # shellcheck disable=SC3044
  [ -z "${BASH_VERSION-}" ] || shopt -s execfail
  case $1 in -*) exit 127 ;; esac
  exec "$@"
}
