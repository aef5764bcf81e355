# shellcheck shell=sh disable=SC2034,SC2154
# The host's clock.

# Sets hw_now, in centiseconds. Uptime is preferred because it is monotonic.
hw_read_clock() {
  if read -r hw_now hw_scratch </proc/uptime; then
    hw_now=$((${hw_now%.*} * 100 + 1${hw_now#*.} - 100))
  else
    hw_now=$(date +%s)00
  fi
}

# hw_sleep_centiseconds CENTISECONDS: sleeps for a second if sleep(1) rejects fractions, as POSIX allows.
hw_sleep_centiseconds() {
  hw_scratch=$((100 + $1 % 100))
  sleep "$(($1 / 100)).${hw_scratch#1}" || sleep 1
  hw_read_clock
}
