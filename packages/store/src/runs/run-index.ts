import { UsageError } from "#core/errors";
import type { Backend } from "../backend/backend.ts";
import { createRunNotFoundError } from "../redis/errors.ts";
import type { RunProgress } from "../schema/records.ts";
import { RunSource } from "./run-source.ts";

/** Finds runs. */
export class RunIndex {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /** Returns the only run id that starts with `prefix`. */
  async resolve(prefix: string): Promise<string> {
    const { connection, keys } = this.#backend;
    if (!/^[a-z\d]+$/.test(prefix)) throw createRunNotFoundError(prefix);
    const ids = await connection.use((client) =>
      client.zrangebylex(keys.of("run-ids"), `[${prefix}`, `(${prefix}~`, "LIMIT", 0, 3),
    );
    if (ids.length > 1)
      throw new UsageError(`several runs start with "${prefix}" (${ids.join(", ")}). Give more of the id.`);
    if (!ids[0]) throw createRunNotFoundError(prefix);
    return ids[0];
  }

  /** Returns up to `count` run ids, newest first. */
  async listRunIds(count: number, before?: string): Promise<string[]> {
    const { connection, keys } = this.#backend;
    const score =
      before === undefined
        ? "+inf"
        : await connection.use((client) => client.zscore(keys.of("runs"), before));
    if (score === null) throw createRunNotFoundError(before ?? "");
    return connection.use((client) =>
      client.zrevrangebyscore(keys.of("runs"), `(${score}`, "-inf", "LIMIT", 0, count),
    );
  }

  /** The ids of the runs that have not finished. */
  listLiveRuns(): Promise<string[]> {
    return this.#backend.connection.use((client) => client.smembers(this.#backend.keys.of("live")));
  }

  async readLastRunId(operator: string): Promise<string | undefined> {
    const { connection, keys } = this.#backend;
    return (await connection.use((client) => client.hget(keys.of("last"), operator))) ?? undefined;
  }

  /** Returns the minimum milliseconds until the run is deleted, or undefined if it no longer exists. */
  async readRemainingLifetime(run: string): Promise<number | undefined> {
    const [json] = await new RunSource(this.#backend, run).readFields(undefined, ["state"]);
    if (!json) return undefined;
    const { finishedAt, policy }: RunProgress = JSON.parse(json);
    return finishedAt ? finishedAt + policy.keep - (await this.#backend.now()) : policy.keep;
  }
}
