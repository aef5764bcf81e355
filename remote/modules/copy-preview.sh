# shellcheck shell=sh disable=SC2154,SC2086
# Check mode and diff support for copy.sh.

# copy_predict_mode MODE: prints the result of applying copy_new_mode to MODE, by running chmod on a scratch
# file.
copy_predict_mode() {
  copy_scratch=$hw_files.mode
  if [ -d "$copy_path" ]; then mkdir "$copy_scratch"; else : >"$copy_scratch"; fi
  chmod "$1" "$copy_scratch"
  copy_set_permissions "$copy_scratch" '' '' "$copy_new_mode"
  set -- "$(copy_print_metadata "$copy_scratch")"
  rm -rf "$copy_scratch"
  printf '%s' "${1%% *}"
}

# Prints "@content NUMBER OLD_SIZE NEW_SIZE", and then both files. One that is too large has a size of -1.
copy_show_content() {
  set -- $copy_before
  copy_old_size=${4:-0}
  [ "$copy_old_size" = 0 ] || [ -r "$copy_dest" ] || return 0
  # shellcheck disable=SC2046
  set -- $(copy_print_metadata "$copy_source")
  copy_new_size=${4:--1}
  [ "$copy_old_size" -le "$copy_diff" ] || copy_old_size=-1
  [ "$copy_new_size" -le "$copy_diff" ] || copy_new_size=-1
  printf '@content %s %s %s\n' "$copy_number" "$copy_old_size" "$copy_new_size"
  [ "$copy_old_size" -le 0 ] || cat "$copy_dest"
  [ "$copy_new_size" -le 0 ] || cat "$copy_source"
}
