import { randomUUID } from "node:crypto";
import probe from "../lua/probe.lua?raw";
import type { Keys } from "../schema/keys.ts";
import { FORMAT } from "../schema/records.ts";
import { type Connection, Script } from "./connection.ts";
import { StoreError } from "./errors.ts";

const MIN_REDIS_VERSION = 6.2;

/** Reads the Redis server's properties, and checks that hostwave supports it. */
export class RedisServer {
  readonly #connection: Connection;
  readonly #keys: Keys;

  constructor(connection: Connection, keys: Keys) {
    this.#connection = connection;
    this.#keys = keys;
  }

  /** The fields of Redis's INFO. */
  async readInfo(...sections: string[]): Promise<Record<string, string>> {
    const texts = await this.#connection.use((client) =>
      Promise.all(sections.map((section) => client.info(section))),
    );
    return Object.fromEntries(
      [...texts.join("\n").matchAll(/^(\w+):(.*)$/gm)].map(([, name, value]) => [name, value]),
    );
  }

  /** Returns a configuration value, or undefined if this user may not read it. */
  async readSetting(name: string): Promise<string | undefined> {
    const reply = await this.#connection.use((client) => client.config("GET", name)).catch(() => []);
    return (reply as string[])[1];
  }

  /** Throws unless a script that declares no keys can write to any of them, as ours do. */
  async checkScripts(): Promise<void> {
    const [connection, keys] = [this.#connection, this.#keys];
    const value = randomUUID();
    // There are enough names that some belong to another shard, if there are shards.
    const names = Array.from({ length: 16 }, (_, number) => keys.of(`probe:${value}:${number}`));
    await connection.evaluate(new Script(probe), [value, ...names]);
    const found = await connection.use((client) => Promise.all(names.map((name) => client.getdel(name))));
    if (found.every((stored) => stored === value)) return;
    const reason = "runs scripts on another shard than the one that holds their keys";
    throw new StoreError("redis_unsupported", `Redis at ${connection.label} ${reason}.`);
  }

  async checkUsable(): Promise<void> {
    const [connection, keys] = [this.#connection, this.#keys];
    // Some hosted services deny INFO, but allow every other command that hostwave needs.
    const reading = this.readInfo("server").catch((): Record<string, string> => ({}));
    const throwUnusable = (code: string, reason: string): never => {
      throw new StoreError(code, `Redis at ${connection.label} ${reason}`);
    };
    const { redis_mode, server_mode: mode = redis_mode, redis_version: version = "" } = await reading;
    if (mode === "cluster")
      throwUnusable(
        "redis_unsupported",
        "is a Cluster. Locks span runs, so hostwave needs one primary; use Sentinel for failover.",
      );
    if (mode === "sentinel")
      throwUnusable("redis_unsupported", "is a Sentinel. Name it as redis+sentinel://host:port/NAME.");
    if (Number.parseFloat(version) < MIN_REDIS_VERSION)
      throwUnusable(
        "redis_unsupported",
        `is version ${version}. Upgrade it to ${MIN_REDIS_VERSION} or later.`,
      );
    const format = await connection.use((client) => client.hget(keys.of("meta"), "format"));
    if (Number(format) > FORMAT)
      throwUnusable("format_unknown", `holds format ${format}, from a newer hostwave. Upgrade this one.`);
  }
}
