import { setMaxListeners } from "node:events";
import { raceWithSignal } from "../abortable.ts";
import { ConnectError, type SshConnection } from "../transport.ts";
import { FAILURE_TTL_MILLIS } from "./failure-cache.ts";

/** sshd holds a descriptor for each tunnel, and serves all of a connection's tunnels from one process. */
const TUNNELS_PER_CONNECTION = 128;
const IDLE_MILLIS = 5000;

interface SharedConnection<L> {
  readonly connection: Promise<L>;
  readonly abortController: AbortController;
  leaseCount: number;
  idleTimer?: NodeJS.Timeout;
}

export interface Lease<L> {
  readonly connection: L;
  release(): void;
}

/** The connections to jump hosts, each shared by many of the hosts behind it. */
export class JumpHostPool<L extends SshConnection> {
  readonly #byKey = new Map<string, Set<SharedConnection<L>>>();

  async acquireLease(
    key: string,
    connect: (signal: AbortSignal) => Promise<L>,
    signal: AbortSignal,
  ): Promise<Lease<L>> {
    const open = [...(this.#byKey.get(key) ?? [])];
    const shared =
      open.find(({ leaseCount }) => leaseCount < TUNNELS_PER_CONNECTION) ?? this.#open(key, connect);
    shared.leaseCount++;
    clearTimeout(shared.idleTimer);
    const release = (): void => {
      if (--shared.leaseCount === 0)
        shared.idleTimer = setTimeout(() => shared.abortController.abort(), IDLE_MILLIS).unref();
    };
    try {
      return { connection: await raceWithSignal(shared.connection, signal), release };
    } catch (error) {
      release();
      throw error;
    }
  }

  async close(): Promise<void> {
    const all = [...this.#byKey.values()].flatMap((open) => [...open]);
    for (const { abortController } of all) abortController.abort();
    await Promise.allSettled(all.map(async ({ connection }) => (await connection).closed));
  }

  #open(key: string, connect: (signal: AbortSignal) => Promise<L>): SharedConnection<L> {
    // The connection has its own signal, so that one caller's abort does not close it for the others.
    const abortController = new AbortController();
    setMaxListeners(0, abortController.signal);
    const shared: SharedConnection<L> = {
      connection: connect(abortController.signal),
      abortController,
      leaseCount: 0,
    };
    const open = this.#byKey.getOrInsert(key, new Set()).add(shared);
    abortController.signal.addEventListener("abort", () => {
      open.delete(shared);
      if (open.size === 0) this.#byKey.delete(key);
      shared.connection.then(
        (connection) => connection.close(),
        () => {},
      );
    });
    shared.connection.then(
      (connection) => connection.closed.then(() => abortController.abort()),
      (error) => {
        // Cache an authentication failure, so that it is not repeated for each host behind the jump host.
        const isAuthFailure = error instanceof ConnectError && error.code === "auth_failed";
        if (isAuthFailure) setTimeout(() => abortController.abort(), FAILURE_TTL_MILLIS).unref();
        else abortController.abort();
      },
    );
    return shared;
  }
}
