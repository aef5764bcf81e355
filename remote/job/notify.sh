# shellcheck shell=sh disable=SC2034,SC2154
# Exit notifications, which make a session's worker poll a job immediately.

# hw_send_notification WORD [RESULT]: notifies the session that launched the job, and the last other session
# that polled it. Only the first gets RESULT, because the other may belong to an older worker that cannot
# parse it.
hw_send_notification() {
  hw_notify_session "$hw_launcher" "$1${2:+ $2}"
  if read -r hw_listener <"$hw_job.bell"; then hw_notify_session "$hw_listener" "$1"; fi
}

# hw_notify_session SESSION TEXT
hw_notify_session() {
  set -- "$1" "${hw_notify_prefix:-$hw_newline}hostwave-bell ${hw_job##*/} $2"
  if [ "$1" = - ]; then
    printf '%s\n' "$2" >&9
  elif hw_is_alive "$1"; then
    printf '%s\n' "$2" >>"/proc/${1%:*}/fd/9"
  fi
}

# Sets hw_result to the job's result as one line, if that fits in one atomic pipe write. This saves a poll.
# The line starts with a token. "TOKEN," then ends each field, and "TOKEN;" encodes a newline.
hw_pack_result() {
  hw_result='' hw_size=$((hw_out_size + hw_size))
  # On a terminal, a long notification could be split, and interleaved with a reply.
  [ "$hw_output_lost$hw_notify_prefix" = 0 ] && [ "$hw_size" -le 3500 ] && [ "$hw_size" -le "$hw_max_output" ] || return
  set -- "$hw_newline" "$hw_attempt,"
  hw_newline="$hw_attempt;"
  hw_read_log
  hw_result="$hw_attempt $hw_rc$2$((hw_exited_at - hw_claimed_at))$2$hw_notes$2"
  hw_read_text "$hw_job.out"
  hw_result=$hw_result$hw_out_size$2$hw_text$2
  hw_read_text "$hw_job.err"
  hw_result=$hw_result$hw_err_size$2$hw_text$2
  hw_newline=$1
  [ -n "$hw_rc" ] && [ -z "$hw_stop_reason" ] && [ ${#hw_result} -le 3900 ] || hw_result=
}
