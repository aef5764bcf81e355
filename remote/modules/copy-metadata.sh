# shellcheck shell=sh disable=SC2034,SC2154,SC2086,SC2046
# The owner, mode, ACL, extended attributes and SELinux context of a file that copy.sh installs.

copy_selinux=
[ ! -e /sys/fs/selinux/enforce ] || copy_selinux=1

# Writes copy_source to copy_new, which nobody else can open before it has its final owner and mode.
# A symbolic link at copy_dest contributes nothing: its target may belong to another user.
copy_write_new_file() {
  if [ -n "$copy_remote" ]; then
    copy_write_privately copy_inherit_remote_metadata
  elif [ -z "$copy_before" ] || [ -L "$copy_dest" ]; then
    cat "$copy_source" >"$copy_new" || exit
    copy_set_default_context "$copy_new"
    copy_set_permissions "$copy_new" "$copy_owner" "$copy_group" ''
    case $copy_mode in [0-7]*) ;; *) chmod '=rw' "$copy_new" || exit ;; esac
    copy_set_permissions "$copy_new" '' '' "$copy_mode"
  elif copy_compare_permissions "$copy_mode" $copy_before; then
    copy_write_privately copy_inherit_dest_metadata
  elif [ -z "$copy_owner$copy_group" ] && [ "${copy_before%% *}" -lt 1000 ]; then
    # With no special bits to lose, the inherited mode is already the requested one.
    cat "$copy_source" >"$copy_new" || exit
    copy_inherit_dest_metadata "$copy_new"
  else
    copy_write_inheriting copy_inherit_dest_metadata "$copy_new"
  fi
}

# copy_write_privately INHERIT_FUNCTION: for a file whose inherited permissions may be wider than its final
# ones.
copy_write_privately() {
  copy_private=$(mktemp -d "$copy_stage.XXXXXX") || exit
  copy_write_inheriting "$1" "$copy_private/file"
  mv -f "$copy_private/file" "$copy_new" && rm -r "$copy_private" || exit
}

# copy_write_inheriting INHERIT_FUNCTION PATH
copy_write_inheriting() {
  cat "$copy_source" >"$2" || exit
  "$1" "$2"
  if [ -z "$copy_owner$copy_group" ]; then
    copy_set_permissions "$2" '' '' "$copy_mode"
  elif copy_compare_permissions "$copy_mode" $(copy_print_metadata "$2"); then
    copy_set_permissions "$2" "$copy_new_owner" "$copy_new_group" "$copy_new_mode"
  fi
}

copy_inherit_dest_metadata() {
  copy_clone_metadata "$copy_dest" "$1" timestamps $copy_before
}

# copy_clone_metadata FROM TO EXCLUDED MODE UID GID ...
# EXCLUDED is a list for cp's --no-preserve. The rest describes FROM. Only root may give a file away, and
# other users may still replace it, in which case it loses its setuid and setgid bits.
copy_clone_metadata() {
  copy_clone_with_gnu_cp "$@" 2>/dev/null && return
  copy_special_bits=
  case $3 in
    *ownership*) ;;
    *) chown "$5:$6" "$2" || { copy_special_bits=ug-s && chgrp "$6" "$2"; } ;;
  esac 2>/dev/null
  copy_clone_xattrs "$1" "$2"
  copy_set_permissions "$2" '' '' "$4"
  copy_set_permissions "$2" '' '' "$copy_special_bits"
  case $3 in *timestamps*) ;; *) touch -r "$1" "$2" || exit ;; esac
  [ -z "$copy_selinux" ] || chcon --reference="$1" "$2" 2>/dev/null
}

# Takes the arguments of copy_clone_metadata. Fails if FROM is unreadable, or if cp is not GNU's: that of
# uutils accepts these options, and then preserves nothing.
copy_clone_with_gnu_cp() {
  case ${copy_cp_version=$(cp --version)} in 'cp (GNU coreutils)'*) ;; *) return 1 ;; esac
  # cp narrows TO to the mode of FROM before it changes the owner, and only root can then set extended
  # attributes.
  case 00$4 in *[0145]??) cp --attributes-only --preserve=xattr "$1" "$2" ;; esac
  cp --attributes-only --preserve=all --no-preserve="$3" "$1" "$2"
}

# copy_clone_xattrs FROM TO: Linux stores an ACL as an extended attribute.
copy_clone_xattrs() {
  python3 -ISc "$copy_xattrs_program" "$1" "$2" 2>/dev/null && return
  # shellcheck disable=SC2012
  case $(ls -lLd "$1") in
    ??????????+*) ;;
    *) [ -n "$(getfacl -s "$1" "$2" 2>/dev/null; getfattr -m '^(user|trusted|system)[.]|^security.capability' "$1" 2>/dev/null)" ] || return 0 ;;
  esac
  copy_fail "Cannot preserve the ACL or extended attributes of $1. Install GNU coreutils or python3 on the host, or remove them."
}

# copy_set_default_context PATH: gives PATH the SELinux context that the policy defines for copy_dest.
copy_set_default_context() {
  copy_has_contexts "$1" || return 0
  copy_read_default_context "$copy_dest"
  [ -z "$copy_default_context" ] || chcon "$copy_default_context" "$1" || exit
}

# copy_has_contexts PATH: fails if SELinux is disabled, or if the file system has one context for all files.
copy_has_contexts() {
  [ -n "$copy_selinux" ] || return
  case $(stat -f -c %T "$1") in nfs* | fuse* | vboxsf | ramfs | v9fs | msdos | vfat) return 1 ;; esac
}

# copy_read_default_context PATH: sets copy_default_context, which is empty if the policy defines none.
copy_read_default_context() {
  copy_default_context=$(cd -P "${1%/*}/" && PATH=$PATH:/usr/sbin:/sbin matchpathcon -n "${PWD%/}/${1##*/}" 2>/dev/null)
  [ $? != 127 ] ||
    copy_fail "Cannot find the default SELinux context of $1 without matchpathcon. Install libselinux-utils or selinux-utils on the host."
  case $copy_default_context in *:*:*) ;; *) copy_default_context= ;; esac
}
