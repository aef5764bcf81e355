# shellcheck shell=sh
# The preconditions of a command: chdir, creates and removes.

hw_enter_directory() {
  case $1 in /*) ;; *) set -- "./$1" ;; esac
  cd -P "$1" 2>/dev/null && return
  hw_add_note chdir
  exit 1
}

# The next two functions receive the paths that their pattern matched, or the pattern itself if none did.
hw_check_creates() {
  hw_is_existing_path "$@" || return 0
  hw_add_note creates
  exit 0
}

hw_check_removes() {
  hw_is_existing_path "$@" && return
  hw_add_note removes
  exit 0
}

hw_is_existing_path() {
  [ -e "$1" ] || [ -L "$1" ]
}
