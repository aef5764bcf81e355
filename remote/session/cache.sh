# shellcheck shell=sh disable=SC2034,SC2154
# The files that jobs share, in DIR/cache. Each is named for its SHA-256, and stays for as long as an
# empty file HASH+RUN says that a run uses it.

# hw_check_cache DIR MARKER RUN HASH...: replies with the hashes of the files that are missing or corrupt.
hw_check_cache() {
  # shellcheck disable=SC2086
  hw_use_cache "$@" && hw_send_fields missing $hw_missing_hashes
}

# hw_require_cache DIR MARKER RUN HASH...: fails if any of the files is missing or corrupt.
hw_require_cache() {
  hw_use_cache "$@" || return
  [ -n "$hw_missing_hashes" ] || return 0
  hw_send_fields refused cache_incomplete "$hw_cache"
  return 1
}

# Marks the files as used by RUN, and lists the missing or corrupt ones in hw_missing_hashes.
hw_use_cache() {
  hw_cache=$1/cache hw_marker=$2 hw_run_id=$3 hw_sums='' hw_missing_hashes=''
  shift 3
  # The run's marker is made first, so that retention finds the rest.
  true >>"$hw_marker" && { [ -d "$hw_cache" ] || mkdir -p "$hw_cache"; }
  for hw_hash; do
    if ! true >>"$hw_cache/$hw_hash+$hw_run_id"; then
      hw_report_cache_error "${hw_cache%/*}"
      return 1
    fi
    [ ! -f "$hw_cache/$hw_hash" ] || hw_sums="$hw_sums$hw_hash  $hw_hash$hw_newline"
  done
  # Without sha256sum, damage is found only by the job that reads the file.
  if [ -n "$hw_sums" ] && command -v sha256sum >/dev/null; then
    hw_sums=$(cd "$hw_cache" && exec sha256sum "$@")
  fi
  for hw_hash; do
    case $hw_sums in *"$hw_hash  $hw_hash"*) ;; *) hw_missing_hashes="$hw_missing_hashes $hw_hash" ;; esac
  done
}

# hw_add_to_cache DIR FILE HASH
hw_add_to_cache() {
  mv -f "$2" "$1/cache/$3" && return
  hw_report_cache_error "$1"
  return 1
}

hw_report_cache_error() {
  if [ -d "$1" ]; then hw_report_write_error "$1/cache"; else hw_send_fields refused job_dir_changed "$1"; fi
}

# hw_release_cache DIR RUN: removes the files that no other run uses, and their bytecode.
hw_release_cache() {
  hw_cache=$1/cache hw_run_id=$2
  for hw_usage_file in "$hw_cache"/*+"$hw_run_id"; do
    [ -e "$hw_usage_file" ] || return 0
    set -- "${hw_usage_file%+*}"+*
    if [ $# = 1 ]; then rm -rf "${hw_usage_file%+*}" "${hw_usage_file%+*}.compiled"; fi
  done
  hw_remove_paths "$hw_cache"/*+"$hw_run_id"
  # A Python server that was killed leaves a stale address file.
  for hw_usage_file in "$hw_cache"/server+*; do
    { read -r hw_server hw_scratch <"$hw_usage_file" && hw_is_alive "$hw_server"; } || hw_remove_paths "$hw_usage_file"
  done
}
