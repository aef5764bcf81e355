# shellcheck shell=sh disable=SC2034,SC2154
# The host checks of `hostwave doctor`.

# hw_run_diagnostics DIR
hw_run_diagnostics() {
  hw_read_free_space "$1" || hw_free=
  # The directory may be old, so only a new write shows that it is still writable.
  if ! { echo >"$1/hostwave.probe" && rm -f "$1/hostwave.probe"; }; then
    hw_report_write_error "$1"
    return
  fi
  hw_send_fields "$hw_free" "${hw_group_tool#old-}"
  hw_check_logout
}
