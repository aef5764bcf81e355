import type { Backend } from "../backend/backend.ts";
import type { NewPayload } from "../files/payloads.ts";
import { SharedFiles } from "../files/shared-files.ts";
import type { RunPart } from "../schema/keys.ts";

/** How long the keys of a process that died while staging stay in Redis. */
const STAGING_MILLIS = 15 * 60_000;

const HASH = { write: "HSET", size: "HLEN" };
const SORTED_SET = { write: "ZADD", size: "ZCARD" };
const LIST = { write: "RPUSH", size: "LLEN" };

/** What `lua/state/staging.lua` verifies and publishes. */
interface StagedKeys {
  id: string;
  parts: { name: RunPart; size: number; sizeCommand: string }[];
  files: string[];
}

/** Writes a run's keys with an expiry, under the temporary run id `id`, for one transition to publish. */
export class RunStaging {
  readonly #backend: Backend;
  readonly #id: string;
  readonly #sizes = new Map<RunPart, number>();
  #buffered = new Map<RunPart, (string | number)[]>();
  #files: string[] = [];
  #writing: Promise<unknown> = Promise.resolve();

  constructor(backend: Backend, id: string) {
    this.#backend = backend;
    this.#id = id;
  }

  /** Returns the names of the shared files, by payload id. */
  async addPayloads(payloads: NewPayload[]): Promise<Record<string, string>> {
    const names = await new SharedFiles(this.#backend).stage(this.#id, payloads, STAGING_MILLIS);
    this.#files = Object.values(names);
    return names;
  }

  /** Buffers one element: a field and its value, a score and its member, or a list item. */
  add(part: RunPart, ...element: (string | number)[]): void {
    this.#buffered.getOrInsert(part, []).push(...element);
    this.#sizes.set(part, (this.#sizes.get(part) ?? 0) + 1);
  }

  /** Starts writing the buffered elements once the previous write is done, so the caller can encrypt the next ones. */
  async flush(): Promise<void> {
    const { connection, keys } = this.#backend;
    const buffered = this.#buffered;
    this.#buffered = new Map();
    await this.#writing;
    this.#writing = connection.use(async (client) => {
      const transaction = client.multi();
      for (const [part, values] of buffered) {
        const key = keys.run(this.#id, part);
        transaction.call(getCommands(part).write, [key, ...values]).pexpire(key, STAGING_MILLIS);
      }
      const replies = await transaction
        .exec()
        .catch((error) => Promise.reject(error.previousErrors?.[0] ?? error));
      for (const [error] of replies ?? []) if (error) throw error;
    });
    this.#writing.catch(() => {});
  }

  async complete(): Promise<StagedKeys> {
    if (this.#buffered.size > 0) await this.flush();
    await this.#writing;
    const parts = [...this.#sizes].map(([name, size]) => ({
      name,
      size,
      sizeCommand: getCommands(name).size,
    }));
    return { id: this.#id, parts, files: this.#files };
  }

  /** If this fails too, the keys expire. */
  discard(): void {
    const { connection, keys } = this.#backend;
    for (const part of this.#sizes.keys())
      connection.use((client) => client.unlink(keys.run(this.#id, part))).catch(() => {});
  }
}

function getCommands(part: RunPart): typeof HASH {
  if (part === "batch-members") return LIST;
  return part === "unbatched" || part.startsWith("pending:") ? SORTED_SET : HASH;
}
