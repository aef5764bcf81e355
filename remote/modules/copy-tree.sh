# shellcheck shell=sh disable=SC2034,SC2154,SC2086
# Support in copy.sh for directories, and for a source that is on the host.

# hw_copy_directory NUMBER PATH MODE
hw_copy_directory() {
  copy_number=$1
  case $2 in /* | ./*) ;; *) set -- "$1" "./$2" "$3" ;; esac
  copy_make_directory "$2"
  copy_before=$(copy_print_metadata "$2")
  [ -z "$copy_before" ] || copy_update_metadata "$2" "$3" $copy_before
}

# hw_copy_link TARGET PATH
hw_copy_link() {
  case $2 in /* | ./*) ;; *) set -- "$1" "./$2" ;; esac
  if [ ! -L "$2" ] || [ "$(readlink "$2")" != "$1" ]; then
    [ -L "$2" ] || [ ! -d "$2" ] || copy_fail "Cannot make a link in place of the directory $2"
    copy_mark_changed
    [ -z "$copy_check" ] || return 0
    copy_make_directory "${2%/*}"
    rm -f "$2" && ln -s -- "$1" "$2" || exit
  fi
  copy_set_ownership "$2"
}

# copy_set_ownership PATH: applies copy_owner and copy_group, to a symbolic link itself and never to its
# target.
copy_set_ownership() {
  [ -n "$copy_owner$copy_group" ] || return 0
  # shellcheck disable=SC2046
  copy_compare_permissions '' $(copy_stat "$1") || return 0
  copy_mark_changed
  [ -z "$copy_check" ] || return 0
  [ -z "$copy_new_owner" ] || chown -h -- "$copy_new_owner" "$1" || exit
  [ -z "$copy_new_group" ] || chgrp -h -- "$copy_new_group" "$1" || exit
}

# copy_set_extra_ownership FROM TO: the same, recursively, for the entries of TO that the directory FROM
# lacks.
copy_set_extra_ownership() {
  for copy_entry in "$2"/* "$2"/.[!.]* "$2"/..?*; do
    [ -e "$copy_entry" ] || [ -L "$copy_entry" ] || continue
    [ -z "$1" ] || [ ! -e "$1/${copy_entry##*/}" ] || continue
    copy_set_ownership "$copy_entry"
    [ -L "$copy_entry" ] || [ ! -d "$copy_entry" ] || copy_set_extra_ownership '' "$copy_entry"
  done
}

# hw_copy_remote SOURCE DEST EXPECTED_SHA1
hw_copy_remote() {
  case $1 in /* | ./*) ;; *) set -- "./$1" "$2" "$3" ;; esac
  [ -e "$1" ] || copy_fail "Source $1 not found"
  [ -r "$1" ] || copy_fail "Source $1 not readable"
  copy_read_mode "$1"
  [ "$copy_mode" != preserve ] || copy_mode=$copy_source_mode
  if [ -d "$1" ]; then
    case $2 in /* | ./*) ;; *) set -- "$1" "./$2" ;; esac
    copy_root=${2%/}/${1##*/} copy_root_mode=$copy_mode copy_mode='' copy_follow='' copy_remote=directory
    # mode applies to the copied directory, and to DEST only if this job creates DEST as a named directory.
    if [ -d "$2" ] || [ -z "${2##*/}" ]; then set -- "$1" "$copy_root"; fi
    if [ -n "$copy_force" ] || [ ! -e "$copy_root" ]; then
      copy_walk_directory "${1%/}" "${copy_root%/}"
      hw_copy_directory 0 "$2" "$copy_root_mode"
    fi
    copy_dest=$2 copy_suffix='' copy_after=$(copy_print_metadata "$2")
    hw_add_note directory
  else
    [ -f "$1" ] || copy_fail "Cannot copy invalid source '$1': not a file"
    copy_sum=$(hw_print_sha1 "$1") copy_remote='file'
    [ "${3:-$copy_sum}" = "$copy_sum" ] || copy_fail "Source $1 does not have the expected checksum"
    hw_add_note "sha1=$copy_sum"
    hw_copy_file 0 "$1" '' "$2" "${1##*/}"
  fi
}

# copy_inherit_remote_metadata PATH: Ansible's rules for a source on the host, which differ for a file in a
# directory.
copy_inherit_remote_metadata() {
  if [ "$copy_remote" = directory ] && [ -n "$copy_before" ] && [ ! -L "$copy_dest" ]; then
    copy_inherit_dest_metadata "$1"
    copy_set_permissions "$1" '' '' "$copy_source_mode"
    return
  fi
  copy_clone_metadata "$copy_source" "$1" ownership "$copy_source_mode"
  copy_set_default_context "$1"
  [ "$copy_remote" = directory ] || [ -n "$copy_before" ] || [ -L "$copy_dest" ] || chmod '=rw' "$1" || exit
}

copy_read_mode() {
  copy_source_mode=$(copy_print_metadata "$1")
  copy_source_mode=${copy_source_mode%% *}
}

# copy_walk_directory FROM TO: copies what FROM holds. Each new file and directory gets the mode of its
# source.
copy_walk_directory() {
  copy_new_directory_mode=
  if [ ! -d "$2/" ]; then
    copy_read_mode "$1/"
    copy_new_directory_mode=${copy_directory_mode:-$copy_source_mode}
  fi
  set -- "$1" "$2" "$copy_new_directory_mode"
  hw_copy_directory 0 "$2/." ''
  for copy_entry in "$1"/* "$1"/.[!.]* "$1"/..?*; do
    # shellcheck disable=SC3013
    if [ -L "$copy_entry" ] && { [ -z "$copy_local_follow" ] || [ ! -e "$copy_entry" ]; }; then
      hw_copy_link "$(readlink "$copy_entry")" "$2/${copy_entry##*/}"
    elif [ -f "$copy_entry" ]; then
      copy_read_mode "$copy_entry"
      hw_copy_file 0 "$copy_entry" '' "$2/" "${copy_entry##*/}"
    elif [ -d "$copy_entry" ] && [ ! "$copy_entry" -ef "$copy_root" ]; then
      copy_walk_directory "$copy_entry" "$2/${copy_entry##*/}"
    fi
  done
  [ -z "$copy_owner$copy_group" ] || copy_set_extra_ownership "$1/" "$2"
  # The mode is set last, because it may forbid writing.
  [ -n "$copy_check" ] || copy_set_permissions "$2/." '' '' "$3"
}
