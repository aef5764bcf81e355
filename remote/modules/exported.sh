# shellcheck shell=sh
# hw_is_exported NAME: whether it is in the environment, and not just the shell's own, as PPID is.
hw_is_exported() {
  : "${hw_environment=$(env)}"
  case "
$hw_environment" in
    *"
$1="*) ;;
    *) return 1 ;;
  esac
}
