import { createHash } from "node:crypto";
import { Redis } from "ioredis";
import { parseRedisUrl, type RedisAddress } from "./address.ts";
import { StoreError, toStoreError } from "./errors.ts";

const CONNECT_TIMEOUT_MILLIS = 4000;
const COMMAND_TIMEOUT_MILLIS = 15_000;
/** A connection that receives nothing for this long is treated as half open. No command blocks for over 10 s. */
const SOCKET_TIMEOUT_MILLIS = 20_000;
const REPLICATION_TIMEOUT_MILLIS = 2000;
/** A read-only client gets no error when its primary becomes a replica, so the role is checked at this interval. */
const ROLE_CHECK_MILLIS = 3000;
/** How long a connection without `retryForever` looks for the new primary before its commands fail. */
const FAILOVER_MILLIS = 2000;

/** The errors from the old primary during and after a failover. The rejected command has changed nothing. */
const DEMOTION_ERROR = /\b(READONLY|UNBLOCKED|MASTERDOWN|LOADING)\b/;
/** Return values of ioredis's `reconnectOnError`. */
const RECONNECT_AND_FAIL = 1;
const RECONNECT_AND_RESEND = 2;

const getRetryDelay = (attempt: number): number => Math.min(attempt * 100, 500);

/** Sends the commands of one event loop iteration in one write, so that Redis syncs them to disk together. */
class BatchingRedis extends Redis {
  /** The connections that BullMQ has made from this one. */
  readonly duplicates: Redis[] = [];

  override duplicate(...args: Parameters<Redis["duplicate"]>): Redis {
    const copy = super.duplicate(...args);
    this.duplicates.push(copy);
    return copy;
  }

  override sendCommand(...args: Parameters<Redis["sendCommand"]>): unknown {
    const { stream } = this;
    if (this.status === "ready" && !stream.writableCorked) {
      stream.cork();
      setImmediate(() => stream.uncork());
    }
    return super.sendCommand(...args);
  }
}

/** A Lua script, which Redis is sent only when it does not know the hash. */
export class Script {
  readonly source: string;
  readonly sha: string;

  constructor(source: string) {
    this.source = source;
    this.sha = createHash("sha1").update(source).digest("hex");
  }
}

/** One connection to the primary. It reconnects by itself, and every failure is a `StoreError`. */
export class Connection {
  /** For BullMQ only. All other code calls `use`. */
  readonly client: BatchingRedis;
  readonly #address: RedisAddress;
  readonly #retryForever: boolean;
  /** WAIT blocks the connection, so only one is in flight, and it serves all callers that preceded it. */
  #lastWait: Promise<unknown> = Promise.resolve();
  #nextWait: Promise<boolean> | undefined;
  readonly #forks = new Set<Connection>();
  #roleCheckTimer: NodeJS.Timeout | undefined;
  /** When the latest series of demotion errors began and ended. */
  #demotionPeriod = { from: 0, until: Number.NEGATIVE_INFINITY };

  private constructor(address: RedisAddress, retryForever: boolean) {
    this.#address = address;
    this.#retryForever = retryForever;
    this.client = new BatchingRedis({
      ...address.options,
      protocol: 2,
      replyMapping: "legacy",
      disableClientInfo: true,
      connectTimeout: CONNECT_TIMEOUT_MILLIS,
      keepAlive: 10_000,
      socketTimeout: SOCKET_TIMEOUT_MILLIS,
      retryStrategy: getRetryDelay,
      sentinelRetryStrategy: getRetryDelay,
      reconnectOnError: ({ message }) => DEMOTION_ERROR.test(message) && this.#handleDemotion(),
      ...(retryForever
        ? { maxRetriesPerRequest: null }
        : { maxRetriesPerRequest: 3, commandTimeout: COMMAND_TIMEOUT_MILLIS }),
    });
    // Commands report their own failures.
    this.client.on("error", () => {});
  }

  /**
   * With `retryForever`, commands wait for as long as Redis is unavailable. Otherwise they fail after a few
   * retries.
   */
  static async open(url: string, { retryForever }: { retryForever: boolean }): Promise<Connection> {
    const connection = new Connection(parseRedisUrl(url), retryForever);
    try {
      await connection.#waitUntilReady();
      connection.#roleCheckTimer = setInterval(() => {
        if (connection.client.status === "ready") connection.checkPrimary().catch(() => {});
      }, ROLE_CHECK_MILLIS).unref();
      return connection;
    } catch (error) {
      connection.close();
      throw toStoreError(connection.label, error);
    }
  }

  get label(): string {
    return this.#address.label;
  }

  /** Another connection, for commands that block. */
  fork(): Connection {
    const fork = new Connection(this.#address, this.#retryForever);
    this.#forks.add(fork);
    fork.client.once("end", () => this.#forks.delete(fork));
    return fork;
  }

  /** Throws if the server is a replica, and reconnects, since its host name may now resolve to a new primary. */
  async checkPrimary(): Promise<void> {
    // Some hosted services deny INFO, but allow every other command that hostwave needs.
    const info = await this.client.info("replication").catch(() => "");
    if (!/^role:slave/m.test(info)) return;
    for (const { client } of [this, ...this.#forks]) if (client.status === "ready") client.disconnect(true);
    throw toStoreError(this.label, new Error("READONLY"));
  }

  async use<Result>(commands: (client: Redis) => Promise<Result>): Promise<Result> {
    try {
      return await commands(this.client);
    } catch (error) {
      throw toStoreError(this.label, error);
    }
  }

  evaluate(script: Script, args: (string | Buffer)[]): Promise<unknown> {
    return this.use(async (client) => {
      try {
        return await client.evalsha(script.sha, 0, ...args);
      } catch (error) {
        if (!String(error).includes("NOSCRIPT")) throw error;
        return client.eval(script.source, 0, ...args);
      }
    });
  }

  /** Under Sentinel, resolves when a replica has acknowledged all earlier writes, so that they survive a failover. */
  async waitForReplication(): Promise<void> {
    if (!this.#address.options.sentinels) return;
    const { stream } = this.client;
    this.#nextWait ??= this.#lastWait.then(() => this.#awaitReplica());
    this.#lastWait = this.#nextWait.catch(() => {});
    // WAIT covers only the writes of its own connection, so it proves nothing after a reconnect.
    if ((await this.#nextWait) && stream === this.client.stream) return;
    throw new StoreError(
      "redis_unreplicated",
      `no replica of Redis at ${this.label} confirmed the write, so a failover could undo it. Check the replicas.`,
    );
  }

  close(): void {
    clearInterval(this.#roleCheckTimer);
    this.client.disconnect();
    // BullMQ connects again after a wait that has timed out, even if it was closed in the meantime.
    for (const copy of this.client.duplicates) copy.on("connect", () => copy.disconnect()).disconnect();
  }

  /** A managed service points its host name at the new primary, but leaves connections to the old one open. */
  #handleDemotion(): typeof RECONNECT_AND_FAIL | typeof RECONNECT_AND_RESEND {
    if (this.#retryForever || this.#address.options.sentinels) return RECONNECT_AND_RESEND;
    const now = performance.now();
    const from = now - this.#demotionPeriod.until > FAILOVER_MILLIS ? now : this.#demotionPeriod.from;
    this.#demotionPeriod = { from, until: now };
    return now - from < FAILOVER_MILLIS ? RECONNECT_AND_RESEND : RECONNECT_AND_FAIL;
  }

  async #awaitReplica(): Promise<boolean> {
    const role = this.use((client) => client.role());
    const [, , replicas] = await role.finally(() => {
      this.#nextWait = undefined;
    });
    // With no replica there is nothing to fail over to, as just after a failover of a pair.
    if (!Array.isArray(replicas) || replicas.length === 0) return true;
    return (await this.use((client) => client.wait(1, REPLICATION_TIMEOUT_MILLIS))) > 0;
  }

  #waitUntilReady(): Promise<void> {
    const { client } = this;
    return new Promise<void>((resolve, reject) => {
      const timer = setTimeout(() => settle(new Error("it did not answer")), CONNECT_TIMEOUT_MILLIS);
      const settle = (error?: Error): void => {
        clearTimeout(timer);
        client.off("ready", settle).off("error", settle);
        error ? reject(error) : resolve();
      };
      client.once("ready", settle).once("error", settle);
    });
  }
}
