# shellcheck shell=sh disable=SC2034,SC2154
# Claiming a job. A missing claim means "never started" only in the directory and the boot that the launch was
# sent to, and only until the launch expires.

# The time by which a process may miss a deadline, in centiseconds.
hw_clock_tolerance=100

# hw_set_launch JOB MARKER ATTEMPT DIR_ID BOOT EXPIRES TIME_LIMIT UPLOADS: stores the launch parameters.
hw_set_launch() {
  hw_job=$1 hw_marker=$2 hw_attempt=$3 hw_expected_dir_id=$4 hw_expected_boot=$5 hw_expires=$6
  hw_time_limit=$7 hw_uploads=$8 hw_files=$1.in-$3
}

# hw_check_launch [TOLERANCE]: fails, and sets hw_reject_code, if the launch from hw_set_launch must not
# start.
hw_check_launch() {
  hw_reject_code=job_dir_changed
  hw_matches_launch_identity "$hw_expected_dir_id" "$hw_expected_boot" || return
  hw_reject_code=launch_expired
  hw_read_clock
  # Retention writes in the run's marker before it removes a claim.
  [ "$hw_now" -le $((hw_expires + ${1:-0})) ] && [ ! -s "$hw_marker" ]
}

# hw_matches_launch_identity DIR_ID BOOT: whether the directory ID and the boot ID are unchanged. Claims are
# lost when the directory is emptied, and may be lost in a crash.
hw_matches_launch_identity() {
  hw_read_dir_id "${hw_job%/*}" && [ "${1:-$hw_dir_id} ${2:-$hw_boot}" = "$hw_dir_id $hw_boot" ]
}

# hw_read_dir_id DIR: sets hw_version and hw_dir_id from the first complete line of hostwave.id.
hw_read_dir_id() {
  while read -r hw_scratch hw_version hw_dir_id hw_line; do
    [ "$hw_scratch $hw_line" = 'format .' ] && return
  done <"$1/hostwave.id"
  return 1
}

# hw_append_claim KIND FIELD...: appends a claim and rereads the log. The first claim in the log owns the job.
hw_append_claim() {
  hw_read_clock
  hw_scratch=$1
  shift
  hw_append_record "$hw_job.log" "$hw_scratch $hw_now $hw_boot${1:+ $*}"
  hw_read_log
}
