#!/bin/sh
# Usage: master.sh DIRECTORY COMMAND...
# Execs COMMAND. When stdin closes, which also happens if the worker is killed, DIRECTORY is removed and the
# process group is terminated. Otherwise an idle `ssh -N` would stay connected indefinitely.
directory=$1
shift
exec 3<&0
{
  read -r _ <&3
  rm -rf "$directory"
  kill 0
} >/dev/null 2>&1 &
exec "$@" </dev/null 3<&-
