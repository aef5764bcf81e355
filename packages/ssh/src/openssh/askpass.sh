#!/bin/sh
# ssh runs this with a prompt. It forwards the prompt to the worker over a socket in a private directory.
exec "$HOSTWAVE_NODE" -e '
  const [path, prompt] = process.argv.slice(1);
  require("net").connect(path).end(prompt).pipe(process.stdout);
' "$HOSTWAVE_ASKPASS_SOCKET" "$1"
