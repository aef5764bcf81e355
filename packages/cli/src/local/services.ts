import type { Store } from "#store/store";
import type { Worker } from "#worker/api";
import type { StackStatus } from "./protocol.ts";
import { getDaemonRedisUrl, getRedisUrl, RedisServer } from "./redis-server.ts";
import { ensureSecret } from "./secret.ts";

/** What a daemon runs: a Redis server in a process of its own, and a worker in this one. Calls must not overlap. */
export class Services {
  readonly #directory: string;
  readonly #prefix: string;
  #redis: RedisServer | undefined;
  #store: Store | undefined;
  #worker: Worker | undefined;
  #lastUsed = 0;

  constructor(directory: string, prefix: string) {
    this.#directory = directory;
    this.#prefix = prefix;
  }

  /** Starts whatever is not running. */
  async ensureRunning(): Promise<void> {
    // The worker's packages take a while to load, so they load while Redis starts.
    const [, { runWorker }] = await Promise.all([this.#ensureStore(), import("#worker/worker")]);
    if (this.#worker) return;
    const starting = runWorker({
      redis: getDaemonRedisUrl(this.#directory),
      prefix: this.#prefix,
      secret: ensureSecret(this.#directory),
      allowLocal: true,
    });
    this.#worker = await (this.#redis as RedisServer).failOnExit(starting);
    // A drained worker is not restarted until the next command.
    const clearWorker = (): void => {
      this.#worker = undefined;
    };
    this.#worker.closed.then(clearWorker, clearWorker);
  }

  /** Ensures the Redis server and the secret, which are all that a command needs to open the store. */
  async ensureRedis(): Promise<void> {
    if (!(await this.#redis?.isServing())) {
      await this.#store?.close();
      this.#store = undefined;
      this.#redis = await RedisServer.findOrStart(this.#directory);
    }
    ensureSecret(this.#directory);
  }

  /** Whether anything has needed the stack since the last call. It starts Redis again if that has died. */
  async isInUse(): Promise<boolean> {
    const { busyRuns, lastUsed } = await (await this.#ensureStore()).statistics.readActivity();
    const wasUsed = lastUsed !== this.#lastUsed;
    this.#lastUsed = lastUsed;
    return wasUsed || busyRuns > 0 || Boolean(await this.#redis?.countClients());
  }

  async readStatus(version: string): Promise<StackStatus> {
    const { liveRuns } = await (await this.#ensureStore()).statistics.readActivity();
    return {
      folder: this.#directory,
      redis: this.#redis && { pid: this.#redis.pid, url: getRedisUrl(this.#directory) },
      worker: this.#worker && { id: this.#worker.id, pid: process.pid, version },
      liveRuns,
    };
  }

  async stopWorker(): Promise<void> {
    await this.#worker?.close();
  }

  async stopRedis(): Promise<void> {
    await (this.#redis ?? (await RedisServer.find(this.#directory)))?.stop();
  }

  async #ensureStore(): Promise<Store> {
    await this.ensureRedis();
    const redis = getDaemonRedisUrl(this.#directory);
    const { openStore } = await import("#store/store");
    this.#store ??= await openStore({
      redis,
      prefix: this.#prefix,
      secrets: [ensureSecret(this.#directory)],
    });
    return this.#store;
  }
}
