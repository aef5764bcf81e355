# shellcheck shell=sh
# hw_fetch_file FILE LIMIT: prints FILE, or adds a note with the reason why it cannot be sent.
hw_fetch_file() {
  case $1 in /*) ;; *) set -- "./$1" "$2" ;; esac
  hw_add_note "$(
    if [ -d "$1" ]; then
      echo directory
    elif [ ! -e "$1" ]; then
      echo missing
    elif [ ! -f "$1" ] || [ ! -r "$1" ]; then
      echo unreadable
    elif [ $(($(wc -c <"$1"))) -gt "$2" ]; then
      echo large
    else
      cat "$1" >&3 && echo sent
    fi
  )"
} 3>&1
