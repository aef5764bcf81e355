# Completion of hostwave for bash. Where hostwave offers nothing, file names are completed.
_hostwave() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    COMPREPLY+=("$word")
  done < <(hostwave completion words -- "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _hostwave hostwave
