# shellcheck shell=sh disable=SC2034,SC2154
# A job's log, "$hw_job.log", which also holds its claim. The job directory's documentation lists the records.

hw_newline='
'

# hw_append_record FILE RECORD: the final dot marks a complete record, and the leading newline separates it
# from one that a full disk truncated. bash writes line by line, so a record is still one write.
hw_append_record() {
  printf '\n%s .\n' "$2" >>"$1"
}

# Only a claim creates a log. A job whose directory was emptied leaves nothing in the new one.
hw_write_log() {
  [ -f "$hw_job.log" ] && hw_append_record "$hw_job.log" "$*"
}

hw_read_log() {
  [ -f "$hw_job.log" ] && { hw_parse_log; } <"$hw_job.log" && return
  hw_parse_log </dev/null
}

hw_parse_log() {
  hw_claim='' hw_claimed_at='' hw_claim_boot='' hw_supervisor='' hw_claim_attempt='' hw_launcher='' hw_due=''
  hw_leader='' hw_notes='' hw_signal_reported='' hw_stop_reason='' hw_stopped_at='' hw_kill_signal=''
  hw_rc='' hw_exited_at='' hw_drained_at='' hw_drained_size='' hw_output_lost='' hw_out_size='' hw_err_size=''
  while read -r hw_line || [ -n "$hw_line" ]; do
    # shellcheck disable=SC2086
    case $hw_line in
      '') ;;
      'note '*' .') hw_line=${hw_line#note } hw_notes=$hw_notes${hw_line% .}$hw_newline ;;
      *' .') hw_apply_record $hw_line ;;
      *) hw_signal_reported=1 ;;
    esac
  done
  return 0
}

hw_apply_record() {
  case $hw_claim:$1 in
    :run)
      hw_claim=$1 hw_claimed_at=$2 hw_claim_boot=$3 hw_supervisor=$4 hw_claim_attempt=$5 hw_launcher=$6
      [ "$7" = 0 ] || hw_due=$(($2 + $7))
      ;;
    :withdrawn) hw_claim=$1 ;;
    run:leader) hw_leader=$2 hw_signal_reported= ;;
    # A stop that comes after the exit, or after another stop, changes nothing.
    run:stop) [ -n "$hw_rc$hw_stop_reason" ] || hw_stopped_at=$2 hw_stop_reason=$3 ;;
    run:swept) hw_kill_signal=$2 ;;
    run:exit) hw_exited_at=$2 hw_rc=$3 ;;
    run:drained) hw_drained_at=$2 hw_drained_size=$3 ;;
    run:end) hw_output_lost=$2 hw_out_size=$3 hw_err_size=$4 ;;
  esac
}
