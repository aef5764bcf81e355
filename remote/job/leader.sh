# shellcheck shell=sh disable=SC2034,SC2154
# The leader of a job's process group, which runs its script. It can call only process.sh and log.sh.

# hw_run_script JOB FILES UMASK
hw_run_script() {
  hw_job=$1 hw_files=$2
  exec 2>/dev/null
  hw_read_own_id
  hw_register_leader "$3"
  set --
  eval "unset hw_leader_code hw_script hw_locale hw_setsid; $hw_script"
}

# hw_register_leader UMASK: exits if the job must not run. Otherwise restores the user's umask, locale and
# stderr.
hw_register_leader() {
  # A process that stops the job, or finds its supervisor dead, then checks for a leader record. The leader
  # writes that record and then checks for both conditions, so at least one side observes the other.
  hw_write_log leader "$hw_self"
  hw_read_log
  if [ -n "$hw_stop_reason" ] || { [ -n "$hw_claim" ] && ! hw_is_alive "$hw_supervisor"; }; then
    kill -KILL "${hw_self%:*}"
  elif [ "$hw_leader" != "$hw_self" ]; then
    echo 'hostwave: cannot write to the job directory, so the command was not run' >&6
    exit 126
  fi

  umask "$1"
  if [ -n "$hw_locale" ]; then LC_ALL=${hw_locale#=}; else unset LC_ALL; fi
  exec 2>&6 6>&-
}

# hw_add_note WORD: called by a job's script to add WORD to the notes of its result.
hw_add_note() {
  hw_write_log "note $1" 2>/dev/null || true
}
