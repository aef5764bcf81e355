# shellcheck shell=sh
# Hands stdin over to a shell of another user. This is sent alone, before the rest of the code.

# hw_switch_user NONCE CHECK_GROUPS COMMAND...
hw_switch_user() {
  hw_nonce=$1 hw_login=${USER:-$(id -un)}
  # A login keeps the groups that it began with, and sudo goes by those. The worker compares the two lists.
  [ -z "$2" ] || echo "$hw_nonce:groups $(id -G)/$(id -G "$hw_login")." >&2
  shift 2
  printf '%s:start %s\n' "$hw_nonce" "$hw_login" >&2
  if command -v "$1" >/dev/null; then "$@"; else echo "$1 is not installed, or not on the PATH." >&2; fi
  printf '%s:ended\n' "$hw_nonce" >&2
  # Any remaining input was intended for the become user, so it must not run in this shell.
  exit
}
