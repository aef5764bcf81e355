# shellcheck shell=sh disable=SC2034,SC2154
# Copiers: the processes that copy a command's stdout and stderr from pipes to files.

# Opens the command's stdout on descriptor 7 and its stderr on 6. The output files are open on 3 and 4.
hw_open_output() {
  if [ -n "$hw_direct" ]; then
    exec 7>&3 6>&4
    hw_out_copier=- hw_err_copier=-
    return
  fi
  hw_start_copier 3
  hw_out_copier=$!
  exec 7>&6
  hw_start_copier 4
  hw_err_copier=$!
}

# Sets hw_output_lost, hw_out_size and, for stderr, hw_size.
hw_await_output() {
  hw_output_lost=0
  if [ -n "$hw_direct" ]; then
    # This fails if the output filled the disk, and otherwise moves the offset to the file's end.
    echo >&3 || hw_output_lost=1
  else
    wait "$hw_out_copier" || hw_output_lost=1
    wait "$hw_err_copier" || hw_output_lost=1
  fi
  hw_read_output_size 3 out
  hw_out_size=$hw_size
  hw_read_output_size 4 err
}

# hw_start_copier FD: opens a pipe on descriptor 6, and starts a process that copies it to FD.
# A command that wrote to the file directly would truncate it with ">/dev/stderr" and fail on a full disk, and
# the end of an output filter could not be detected. A copier exits only at EOF, and fails if a write failed.
hw_start_copier() {
  hw_open_pipe "$hw_files.pipe$$" || exit
  (
    trap '' XFSZ
    exec <&5 >&"$1" 3>&- 4>&- 5<&- 6>&- 7>&- 9>&-
    # GNU tee keeps reading when the disk is full, which saves a process. Other implementations may exit, even
    # after a short read.
    [ "$hw_copier" != tee ] || exec tee /dev/null
    cat && exit
    cat >/dev/null
    exit 1
  ) &
  exec 5<&-
}

# hw_read_output_size FD SUFFIX: if the file was written through FD, the offset is its size, with no fork.
hw_read_output_size() {
  hw_size=0
  [ -s "$hw_job.$2" ] || return
  read -r hw_scratch hw_size <"/proc/$$/fdinfo/$1" && [ "$hw_size" != 0 ] && return
  hw_read_file_size "$hw_job.$2"
}

# Sets hw_size. BusyBox's wc would read the whole file to count it.
hw_read_file_size() {
  # shellcheck disable=SC2046
  set -- $(LS_BLOCK_SIZE=1 ls -dLln "$1")
  hw_size=${5:-0}
}

# hw_read_text FILE: sets hw_text without a fork. It drops NUL bytes, which the worker detects from the size.
hw_read_text() {
  hw_text=
  while IFS='' read -r hw_line; do hw_text=$hw_text$hw_line$hw_newline; done <"$1"
  hw_text=$hw_text$hw_line
}
