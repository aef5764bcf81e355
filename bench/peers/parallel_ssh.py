"""Runs a command through parallel-ssh once for each line of stdin, on the same connections."""

import sys

from pssh.clients import ParallelSSHClient

width, port, user, key_file, command, *hosts = sys.argv[1:]
client = ParallelSSHClient(
    hosts, user=user, port=int(port), pkey=key_file, pool_size=int(width), allow_agent=False
)

for number, _ in enumerate(sys.stdin, start=1):
    for output in client.run_command(command):
        for line in output.stdout:
            print(f"{output.host}: {line}")
    client.join()
    print(f"round {number} done", flush=True)
