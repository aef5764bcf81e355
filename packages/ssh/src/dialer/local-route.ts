import type { Connection } from "#core/model/target";
import { createConnectionLostError } from "../connect-errors.ts";
import { getSpawnOptions, type LocalEnvironment, localAccount } from "../local-environment.ts";
import { ShellSet } from "../shell-set.ts";
import type { Route, SshConnection } from "../transport.ts";

/** Creates a route that runs shells directly on the worker's machine. */
export function createLocalRoute({ user }: Connection, local: LocalEnvironment): Route {
  const isAnotherUser = user !== undefined && user !== localAccount.name;
  return {
    key: `local#${local.digest}`,
    descriptorCount: 3,
    notes: isAnotherUser
      ? [`A local connection runs as ${localAccount.name}, not as ${user}. Use --become-user to change user.`]
      : [],
    async connect(signal, onResponse) {
      signal.throwIfAborted();
      onResponse();
      return createLocalConnection(local);
    },
  };
}

function createLocalConnection(local: LocalEnvironment): SshConnection {
  const shells = new ShellSet();
  const abortController = new AbortController();
  return {
    hostKey: undefined,
    closed: new Promise((resolve) => abortController.signal.addEventListener("abort", () => resolve())),
    async openShell(signal) {
      signal.throwIfAborted();
      if (abortController.signal.aborted) throw createConnectionLostError("this machine");
      return shells.spawn("/bin/sh", ["-s"], getSpawnOptions(local));
    },
    close() {
      shells.closeAll();
      abortController.abort();
    },
  };
}
