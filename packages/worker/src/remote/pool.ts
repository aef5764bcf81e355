import { ConnectionPool } from "#ssh/pool/pool";
import type { PooledShell } from "#ssh/pool/pooled-connection";
import type { Dialer } from "#ssh/transport";
import { HostSession } from "./session.ts";

export type HostShell = PooledShell<HostSession>;

/** A worker's connections, with their persistent shells. It routes exit notifications to listeners by jid. */
export class HostPool extends ConnectionPool<HostSession> {
  readonly #listeners: Map<string, () => void>;

  constructor(dialer: Dialer, maxOpenFiles: number) {
    const listeners = new Map<string, () => void>();
    const onJobExit = (jid: string): void => listeners.get(jid)?.();
    super(dialer, maxOpenFiles, (connection, options) =>
      HostSession.open(connection, { ...options, onJobExit }),
    );
    this.#listeners = listeners;
  }

  /** Calls `listener` on an exit notification for `jid`. Returns a function that removes the listener. */
  listen(jid: string, listener: () => void): () => void {
    this.#listeners.set(jid, listener);
    return () => {
      if (this.#listeners.get(jid) === listener) this.#listeners.delete(jid);
    };
  }
}
