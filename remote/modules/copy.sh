# shellcheck shell=sh disable=SC2154,SC2086
# Installs a file atomically, by renaming a complete copy over it.
# The job sets a copy_ variable for each of the module's arguments, and defines copy_validate.
# With copy_check, changes are reported but not made.

# hw_copy_file NUMBER SOURCE SHA1 DEST NAME
# SOURCE is empty for a file that was not sent. NAME is what the file is called if DEST is a directory.
hw_copy_file() {
  copy_number=$1 copy_source=$2 copy_sha1=$3 copy_dest=$4 copy_name=$5 copy_suffix=
  copy_resolve_dest
  copy_before=$(copy_print_metadata "$copy_dest")
  copy_after=$copy_before
  if [ -z "$copy_force" ] && { [ -n "$copy_before" ] || { [ -L "$copy_dest" ] && [ -z "$copy_follow$copy_remote" ]; }; }; then
    return
  elif [ -n "$copy_before" ] && [ ! -L "$copy_dest" ] && copy_is_content_equal; then
    copy_update_metadata "$copy_dest" "$copy_mode" $copy_before
    [ "$copy_after" = "$copy_before" ] || hw_add_note adjusted
    return
  fi
  [ -z "$copy_diff" ] || copy_show_content
  if [ -n "$copy_check" ]; then
    hw_add_note "differs=$copy_number"
  else
    copy_replace_dest
    copy_after=$(copy_print_metadata "$copy_dest")
  fi
  copy_mark_changed
}

# Prints "MODE UID GID SIZE OWNER GROUP" of the last file, the suffix of its backup, and its path.
copy_print_result() {
  [ -z "$copy_selinux" ] || [ -z "$copy_after" ] || hw_add_note "context=$(stat -c %C "$copy_dest" 2>/dev/null)"
  printf '%s\n%s\n%s' "$copy_after" "$copy_suffix" "$copy_dest"
}

copy_mark_changed() {
  [ -n "$copy_noted" ] || hw_add_note changed
  copy_noted=1
}

copy_fail() {
  printf '%s\n' "$1" >&2
  exit 1
}

copy_resolve_dest() {
  case $copy_dest in /* | ./*) ;; *) copy_dest=./$copy_dest ;; esac
  case $copy_dest in */) copy_make_directory "${copy_dest%/}" ;; esac
  if [ -d "$copy_dest" ] || [ -z "${copy_dest##*/}" ]; then
    [ -n "$copy_name" ] || copy_fail "With content, dest must name a file, and $copy_dest is a directory"
    copy_dest=${copy_dest%/}/$copy_name
  fi
  while [ -n "$copy_follow" ] && [ -L "$copy_dest" ] && [ -e "$copy_dest" ]; do
    copy_target=$(readlink "$copy_dest") || exit
    case $copy_target in /*) copy_dest=$copy_target ;; *) copy_dest=${copy_dest%/*}/$copy_target ;; esac
  done
  copy_dir=${copy_dest%/*}
  # In check mode, the step that makes the directory has not run.
  [ -d "$copy_dir/" ] || [ -n "$copy_check" ] || copy_fail "Destination directory $copy_dir does not exist"
  [ -f "$copy_dest" ] || [ -L "$copy_dest" ] || [ ! -e "$copy_dest" ] ||
    copy_fail "Destination $copy_dest is not a regular file"
}

copy_make_directory() {
  [ -d "$1/" ] && return
  copy_mark_changed
  [ -z "$copy_check" ] || return 0
  copy_make_directory "${1%/*}"
  # Two jobs may be making the same one.
  mkdir -p "$1" || exit
  copy_set_permissions "$1" "$copy_owner" "$copy_group" "$copy_directory_mode"
  [ -z "$copy_labels" ] || copy_apply_labels "$1"
}

copy_print_metadata() {
  [ ! -e "$1" ] || copy_stat "$1" -L
}

# copy_stat PATH [-L]
copy_stat() {
  stat $2 -c '%a %u %g %s %U %G' "$1" 2>/dev/null || stat $2 -f '%Mp%Lp %u %g %z %Su %Sg' "$1"
}

copy_is_content_equal() {
  if [ -z "$copy_source" ]; then
    [ "$(hw_print_sha1 "$copy_dest")" = "$copy_sha1" ]
    return
  fi
  cmp -s "$copy_source" "$copy_dest" 2>/dev/null
  case $? in
    0) ;;
    # Minimal installs lack cmp.
    127) copy_sum=$(sha256sum <"$copy_source") && [ "$copy_sum" = "$(sha256sum <"$copy_dest")" ] ;;
    *) return 1 ;;
  esac
}

# copy_set_permissions PATH OWNER GROUP MODE. The mode comes last, because a change of owner clears the setuid
# bit.
copy_set_permissions() {
  [ -z "$2" ] || chown -- "$2" "$1" || exit
  [ -z "$3" ] || chgrp -- "$3" "$1" || exit
  case $4 in
    '') ;;
    # With fewer than five digits, GNU chmod keeps a directory's setgid bit.
    [0-7]*) chmod "0000$4" "$1" || exit ;;
    *) chmod -- "$4" "$1" || exit ;;
  esac
}

# copy_compare_permissions REQUESTED_MODE MODE UID GID SIZE OWNER GROUP
# Sets copy_new_owner, copy_new_group and copy_new_mode to what must be applied, and fails if nothing must.
# An equal owner or group is omitted, because even a chown that changes nothing clears the setuid bit.
copy_compare_permissions() {
  copy_new_mode=$1 copy_new_owner=$copy_owner copy_new_group=$copy_group
  case $copy_owner in "$3" | "$6") copy_new_owner= ;; esac
  case $copy_group in "$4" | "$7") copy_new_group= ;; esac
  [ -n "$copy_new_owner$copy_new_group" ] || { [ -n "$1" ] && [ "${1#0}" != "${2#0}" ]; }
}

# copy_update_metadata PATH REQUESTED_MODE MODE UID GID SIZE OWNER GROUP
copy_update_metadata() {
  copy_path=$1
  shift
  # An immutable file rejects chmod, so flags are removed first and added last.
  case $copy_attributes in -*) copy_apply_labels "$copy_path" ;; esac
  if copy_compare_permissions "$@"; then copy_apply_differences "$@"; fi
  [ -z "$copy_labels" ] || copy_apply_labels "$copy_path"
}

copy_apply_differences() {
  shift
  if [ -n "$copy_check" ]; then
    copy_after="$(copy_predict_mode "$1") $2 $3 $4 ${copy_new_owner:-$5} ${copy_new_group:-$6}"
  else
    copy_set_permissions "$copy_path" "$copy_new_owner" "$copy_new_group" "$copy_new_mode"
    copy_after=$(copy_print_metadata "$copy_path")
  fi
  [ "$copy_after" != "$*" ] || return 0
  copy_mark_changed
  [ -z "$copy_diff" ] || printf '@attributes %s %s %s\n' "$copy_number" "$*" "$copy_after"
}

copy_replace_dest() {
  [ -n "$copy_source" ] || copy_fail "$copy_dest changed after its checksum was taken; run the task again"
  copy_stage=$copy_dir/.hostwave
  if [ ! -w "$copy_dir/" ]; then
    [ -n "$copy_unsafe" ] || copy_fail "Destination $copy_dir/ not writable"
    copy_stage=$hw_files
  fi
  copy_new='' copy_private=
  trap 'rm -rf "$copy_new" "$copy_private"' EXIT
  trap 'exit 143' TERM
  copy_new=$(mktemp "$copy_stage.XXXXXX") || exit
  copy_write_new_file
  [ -z "$copy_validates" ] || copy_run_validation
  if [ -n "$copy_backup" ] && [ -f "$copy_dest" ]; then
    copy_suffix=.$$.$(date +%Y-%m-%d@%H:%M:%S)~
    cp -p "$copy_dest" "$copy_dest$copy_suffix" || exit
    copy_clone_metadata "$copy_dest" "$copy_dest$copy_suffix" links $copy_before
  fi
  mv -f "$copy_new" "$copy_dest" || copy_overwrite_dest
  trap - EXIT
  [ -z "$copy_labels" ] || copy_apply_labels "$copy_dest"
}

copy_run_validation() {
  # Some validators go by the file's extension.
  case ${copy_dest##*/} in
    ?*.*) mv -f "$copy_new" "$copy_new.${copy_dest##*.}" && copy_new=$copy_new.${copy_dest##*.} ;;
  esac
  # The final dot protects trailing newlines from the command substitution.
  copy_output=$(
    copy_validate
    set -- $?
    echo .
    exit "$1"
  ) && return
  hw_add_note "invalid=$?"
  printf '\n%s' "${copy_output%.}"
  copy_fail 'failed to validate'
}

# A file that is a mount point, as /etc/hosts is in a container, can only be written in place.
copy_overwrite_dest() {
  [ -n "$copy_unsafe" ] || exit
  cat "$copy_new" >"$copy_dest" || exit
  rm -f "$copy_new"
  copy_set_permissions "$copy_dest" "$copy_owner" "$copy_group" "$copy_mode"
}
