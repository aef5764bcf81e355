#compdef hostwave
# Completion of hostwave for zsh. Where hostwave offers nothing, file names are completed.
_hostwave() {
  local -a found
  found=(${(f)"$(hostwave completion words -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _hostwave ]]; then _hostwave "$@"; else compdef _hostwave hostwave; fi
