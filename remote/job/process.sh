# shellcheck shell=sh disable=SC2034,SC2154
# Process identity and liveness checks that do not fork.

hw_read_boot() {
  read -r hw_boot </proc/sys/kernel/random/boot_id || hw_boot=-
}

# hw_read_process PID|self: sets hw_id to PID:START, and its hw_process_state, hw_group, hw_session and the
# mask of signals hw_ignored_signals. It fails if the process is dead.
hw_read_process() {
  hw_id=$1 hw_fields=
  # The name may hold spaces, brackets and newlines. The fields after it hold none.
  while read -r hw_scratch; do hw_fields=$hw_scratch; done <"/proc/$1/stat"
  [ "$1" != self ] || hw_id=${hw_fields%% *}
  # "##" would do this in one step, but dash takes time for it that grows with the square of the length.
  while case $hw_fields in *') '*) ;; *) false ;; esac; do hw_fields=${hw_fields#*) }; done
  # shellcheck disable=SC2086
  set -- $hw_fields
  [ $# -ge 20 ] && [ "$1" != Z ] && hw_id=$hw_id:${20} hw_process_state=$1 hw_group=$3 hw_session=$4 hw_ignored_signals=${31}
}

# Sets hw_self. The start time distinguishes this process from a later one with the same pid.
hw_read_own_id() {
  hw_read_process $$ || hw_id=$$:-
  hw_self=$hw_id
}

hw_is_alive() {
  case $1 in
    '') return 1 ;;
    *:-) kill -0 "${1%:*}" ;;
    *) hw_read_process "${1%:*}" && [ "$hw_id" = "$1" ] ;;
  esac
}
