# shellcheck shell=sh disable=SC2034,SC2154
# hw_write_arguments FORMAT: sets hw_arguments to a private file with a module's arguments. It is in memory
# where the host has /dev/shm, and is removed with the job's other files.
hw_write_arguments() {
  for hw_arguments in "/dev/shm/hostwave-${hw_files##*/}" "$hw_files.arguments"; do
    # Another user can create this name in /dev/shm, so an existing file is never opened.
    # shellcheck disable=SC2059
    [ ! -e "$hw_arguments" ] && (umask 077 && set -C && printf "$1" >"$hw_arguments") 2>/dev/null && return
  done
  echo "hostwave: cannot write the module's arguments to $hw_arguments, so the module was not run" >&2
  exit 126
}
