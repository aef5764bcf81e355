import { randomBytes } from "node:crypto";
import { Sealer } from "#core/secrets/seal";
import { Backend } from "./backend/backend.ts";
import { NotificationQueue } from "./fleet/notifications.ts";
import { Statistics } from "./fleet/statistics.ts";
import { Connection } from "./redis/connection.ts";
import { RedisServer } from "./redis/server.ts";
import { RunIndex } from "./runs/run-index.ts";
import { StoredRun } from "./runs/stored-run.ts";
import { Keys } from "./schema/keys.ts";
import { HostKeyStore } from "./workers/host-keys.ts";
import { JumpHostLimiter } from "./workers/jump-host-limiter.ts";
import { WorkerRegistry } from "./workers/worker-registry.ts";

export interface StoreOptions {
  redis: string;
  prefix: string;
  secrets: string[];
  /** Wait for Redis to come back, as a worker does, instead of failing. */
  retryForever?: boolean;
}

export async function openStore({
  redis,
  prefix,
  secrets,
  retryForever = false,
}: StoreOptions): Promise<Store> {
  const connection = await Connection.open(redis, { retryForever });
  const keys = new Keys(prefix);
  const store = new Store(
    new Backend(connection, keys, new Sealer(secrets)),
    new Backend(connection, keys, new Sealer(secrets, { opensUnsealed: true })),
  );
  try {
    await store.server.checkUsable();
    // With `retryForever`, commands sent to a replica would wait indefinitely with no error.
    if (retryForever) await connection.checkPrimary();
    return store;
  } catch (error) {
    connection.close();
    throw error;
  }
}

/** Everything that hostwave keeps under one prefix of one Redis. */
export class Store {
  readonly backend: Backend;
  readonly runIndex: RunIndex;
  readonly workerRegistry: WorkerRegistry;
  readonly hostKeys: HostKeyStore;
  readonly jumpHosts: JumpHostLimiter;
  readonly notifications: NotificationQueue;
  readonly server: RedisServer;
  readonly statistics: Statistics;
  readonly #displayBackend: Backend;

  constructor(backend: Backend, displayBackend = backend) {
    this.#displayBackend = displayBackend;
    this.backend = backend;
    this.runIndex = new RunIndex(backend);
    this.workerRegistry = new WorkerRegistry(backend);
    this.hostKeys = new HostKeyStore(backend);
    this.jumpHosts = new JumpHostLimiter(backend);
    this.notifications = new NotificationQueue(backend);
    this.server = new RedisServer(backend.connection, backend.keys);
    this.statistics = new Statistics(backend);
  }

  getRun(id: string): StoredRun {
    return new StoredRun(this.backend, id);
  }

  /** Like `getRun`, but also reads a run that was stored unencrypted. Nothing may be started or authorized from it. */
  getRunForDisplay(id: string): StoredRun {
    return new StoredRun(this.#displayBackend, id);
  }

  /** Returns the id that distinguishes this store's jobs on a host from those of other stores. */
  async ensureId(): Promise<string> {
    const meta = this.backend.keys.of("meta");
    const id = randomBytes(6).toString("hex");
    const [, stored] = await this.backend.connection.use((client) =>
      Promise.all([client.hsetnx(meta, "id", id), client.hget(meta, "id")]),
    );
    return stored ?? id;
  }

  /** Closes the queue handles of departed workers, which would otherwise accumulate in a long-lived process. */
  async closeUnusedQueues(): Promise<void> {
    const names = (await this.statistics.listQueues()).map(({ name }) => name);
    await (await this.backend.loadQueues()).closeHandlesExcept(names);
  }

  async close(): Promise<void> {
    if (this.backend.connection.client.status === "ready") await this.backend.waitForFollowUps();
    this.backend.connection.close();
  }
}
