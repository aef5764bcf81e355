# shellcheck shell=sh
# Prints system information as KEY=VALUE lines, which the worker converts to facts.

hw_print_facts() {
  printf 'uname=%s\n' "$(uname -s -n -r -m)"
  printf 'user=%s\nhome=%s\n' "$(id -un)" "${HOME-}"
  date '+date=%s %Y-%m-%d %H:%M:%S %z %Z'
  hw_print_release_facts
  hw_print_hardware_facts
} 2>/dev/null

hw_print_release_facts() {
  for fact_file in /etc/os-release /usr/lib/os-release; do
    [ -r "$fact_file" ] || continue
    while read -r fact_line || [ -n "$fact_line" ]; do
      case $fact_line in
        ID=* | ID_LIKE=* | NAME=* | VERSION_ID=* | VERSION_CODENAME=*) printf '%s\n' "$fact_line" ;;
      esac
    done <"$fact_file"
    break
  done
  if [ -r /etc/debian_version ] && read -r fact_line </etc/debian_version; then
    printf 'debian=%s\n' "$fact_line"
  fi
}

hw_print_hardware_facts() {
  printf 'cpus=%s\n' "$(grep -c '^processor' /proc/cpuinfo || sysctl -n hw.ncpu)"
  if [ -r /proc/meminfo ] && read -r _ fact_line _ </proc/meminfo; then
    echo "memory=$((fact_line * 1024))"
  else
    printf 'memory=%s\n' "$(sysctl -n hw.memsize || sysctl -n hw.physmem)"
  fi
}
