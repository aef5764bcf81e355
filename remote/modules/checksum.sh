# shellcheck shell=sh
# hw_print_sha1 FILE: prints its SHA-1, or nothing if it cannot be read or the host has no tool for it.
hw_print_sha1() {
  hw_sum=$({ sha1sum || shasum || sha1 || openssl dgst -sha1 -r; } <"$1")
  printf '%s' "${hw_sum%% *}"
} 2>/dev/null
