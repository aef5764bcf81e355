# shellcheck shell=sh disable=SC2034,SC2154
# Sending a job's output. Nothing forks for a short text.

# hw_send_output FILE RECORDED_SIZE MAX [exact]
# Replies with the recorded size, the read method, the file's size, its head and its tail.
hw_send_output() {
  hw_send_fields "$2"
  if [ ! -f "$1" ]; then
    hw_send_fields missing 0 '' ''
  elif [ ! -s "$1" ]; then
    hw_send_fields text 0 '' ''
  elif [ -z "$4" ] && [ "$2" -le 2048 ] && [ "$2" -le "$3" ]; then
    # Up to this size, the shell's own reading is cheaper than a fork.
    hw_read_text "$1"
    hw_send_fields text "$2" "$hw_text" ''
  else
    hw_read_file_size "$1"
    hw_send_fields blocks "$hw_size"
    if [ "$hw_size" -le "$3" ]; then
      hw_send_blocks "$1" 0 "$hw_size"
      hw_send_fields ''
    else
      hw_send_blocks "$1" 0 $(($3 - $3 / 2))
      hw_send_blocks "$1" $((hw_size - $3 / 2)) $(($3 / 2))
    fi
  fi
}

# hw_send_file_range FILE OFFSET LENGTH
hw_send_file_range() {
  if [ ! -f "$1" ]; then
    hw_send_fields missing
    return
  fi
  hw_read_file_size "$1"
  hw_offset=$(($2 >= 0 ? $2 : hw_size + $2 > 0 ? hw_size + $2 : 0))
  hw_send_fields blocks "$hw_size" "$hw_offset"
  hw_send_blocks "$1" "$hw_offset" $((hw_offset < hw_size ? $3 : 0))
}

# hw_send_blocks FILE OFFSET LENGTH: the whole blocks that hold those bytes. The worker trims them.
hw_send_blocks() {
  if [ "$3" = 0 ]; then
    hw_send_fields ''
  else
    hw_send_command_output dd if="$1" bs=4096 skip=$(($2 / 4096)) count=$((($2 % 4096 + $3 + 4095) / 4096))
  fi
}
