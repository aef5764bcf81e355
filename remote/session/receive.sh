# shellcheck shell=sh
# Stores stdin as a file. This is all that an upload's own shell is sent.

# hw_receive_file NONCE FILE [SIZE]: a terminal never reaches an end of file, so it needs the size.
hw_receive_file() {
  umask 077
  # Bytes sent before "ready" would be read as commands, and so would those that a failed copy left.
  echo "$1:ready"
  if [ -z "$3" ]; then
    cat >"$2"
  elif head -c 1 </dev/null; then
    head -c "$3" >"$2"
  else
    dd bs=1 count="$3" >"$2"
  fi
  echo "$1:done"
  exit
}
