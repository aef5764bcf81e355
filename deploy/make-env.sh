#!/bin/sh
# Writes .env for docker-compose.yml, with new random secrets. It never replaces one.
set -eu
cd "$(dirname "$0")/.."

if [ -e .env ]; then
  echo "$PWD/.env exists, and is left as it is: stored runs need its secret." >&2
  exit 0
fi

umask 077
for name in REDIS_PASSWORD HOSTWAVE_SECRET HOSTWAVE_TOKEN HOSTWAVE_READ_TOKEN; do
  value=$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')
  echo "$name=${value:?/dev/urandom could not be read}"
done >.env.new
mv .env.new .env
mkdir -p deploy/ssh
echo "Wrote $PWD/.env. Put the workers' SSH key, config and known_hosts in $PWD/deploy/ssh."
