# shellcheck shell=sh disable=SC2154
# The seuser, serole, setype, selevel and attributes arguments of copy.sh.

# copy_apply_labels PATH
copy_apply_labels() {
  if [ -n "$copy_seuser$copy_serole$copy_setype$copy_selevel" ] && copy_has_contexts "$1"; then
    copy_apply_context "$1"
  fi
  [ -z "$copy_attributes" ] || copy_apply_flags "$1"
}

copy_apply_context() {
  copy_old_context=$(stat -L -c %C "$1") || exit
  copy_default_context=
  case "$copy_seuser $copy_serole $copy_setype $copy_selevel" in *_default*) copy_read_default_context "$1" ;; esac
  copy_context='' copy_old_fields=$copy_old_context: copy_default_fields=${copy_default_context:-$copy_old_context}:
  for copy_field in "$copy_seuser" "$copy_serole" "$copy_setype"; do
    copy_append_context_field "$copy_field" "${copy_old_fields%%:*}" "${copy_default_fields%%:*}"
    copy_old_fields=${copy_old_fields#*:} copy_default_fields=${copy_default_fields#*:}
  done
  # The level may contain colons, and a policy without MLS has none.
  [ -z "$copy_old_fields" ] || copy_append_context_field "$copy_selevel" "${copy_old_fields%:}" "${copy_default_fields%:}"
  [ "$copy_context" != "$copy_old_context" ] || return 0
  copy_mark_changed
  [ -n "$copy_check" ] || chcon -- "$copy_context" "$1" || exit
}

# copy_append_context_field REQUESTED CURRENT DEFAULT
copy_append_context_field() {
  [ "$1" != _default ] || set -- "$3" "$2"
  copy_context=${copy_context:+$copy_context:}${1:-$2}
}

copy_apply_flags() {
  copy_old_flags=$(copy_read_flags "$1")
  if [ -z "$copy_check" ]; then
    chattr "$copy_attributes" "$1" || exit
    [ "$(copy_read_flags "$1")" = "$copy_old_flags" ] || copy_mark_changed
    return
  fi
  copy_flags=${copy_attributes#?}
  case $copy_attributes in
    -*) case $copy_old_flags in *["$copy_flags"]*) copy_mark_changed ;; esac ;;
    *) case $copy_flags in *[!"$copy_old_flags"]*) copy_mark_changed ;; esac ;;
  esac
  # The e flag only reports that the file uses extents.
  case $copy_attributes:$copy_old_flags in =*:*[!0e"$copy_flags"]*) copy_mark_changed ;; esac
}

# Prints the letters of the flags that are set, after a 0 that keeps the list from being empty.
copy_read_flags() {
  set -- "$(lsattr -d "$1" 2>/dev/null)"
  printf '0%s' "${1%% *}" | tr -d -
}
