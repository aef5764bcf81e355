import type { HostState } from "#core/model/outcome";
import type { Provenance } from "#core/model/run";
import type { Backend } from "../backend/backend.ts";
import type { RunMetadata } from "../schema/records.ts";
import { getCursorTime } from "./events.ts";

/** As in `lua/state/history.lua`. */
export const HISTORY_FORMAT = 1;
const DEFAULT_RETENTION_MILLIS = 400 * 86_400_000;
const ENTRIES_PER_READ = 500;

export interface RunHistoryRecord {
  v: number;
  about: RunMetadata;
  provenance?: Provenance;
}

export interface HostHistoryEntry {
  run: string;
  at: number;
  state: HostState;
  changed: boolean;
}

export interface AuditAction {
  action: string;
  by: string;
  detail?: string;
}

type StoredAuditAction = AuditAction & {
  v: number;
  cursor: string;
  at: number;
  run?: string;
  job?: string;
  hosts?: number;
};

/** Reads what `lua/state/history.lua` writes. */
export class History {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  async recordAction(action: AuditAction): Promise<void> {
    await this.#backend.transition("fleet/record-action", action);
  }

  /** Returns the retention of the audit log and the host histories, in milliseconds. */
  async readRetention(): Promise<number> {
    const { connection, keys } = this.#backend;
    return Number(
      (await connection.use((client) => client.hget(keys.of("meta"), "retention"))) ??
        DEFAULT_RETENTION_MILLIS,
    );
  }

  async setRetention(seconds: number, by: string): Promise<void> {
    const { connection, keys } = this.#backend;
    await connection.use((client) => client.hset(keys.of("meta"), "retention", Math.ceil(seconds * 1000)));
    await this.recordAction({ action: "set_retention", by, detail: `${seconds} s` });
  }

  /** Yields pages of audit entries, newest first. */
  async *readAuditPages(since: number, before?: string): AsyncGenerator<StoredAuditAction[]> {
    const { connection, keys } = this.#backend;
    const from = String(Math.max(since, await this.#readRetentionCutoff()));
    for (let to = before ? `(${before}` : "+"; ;) {
      const found = await connection.use((client) =>
        client.xrevrange(keys.of("audit"), to, from, "COUNT", ENTRIES_PER_READ),
      );
      yield found
        .map(
          ([cursor, [, json = "{}"]]): StoredAuditAction => ({
            ...JSON.parse(json),
            cursor,
            at: getCursorTime(cursor),
          }),
        )
        .filter(({ v }) => v === HISTORY_FORMAT);
      if (found.length < ENTRIES_PER_READ) return;
      to = `(${found.at(-1)?.[0]}`;
    }
  }

  /** Yields entries, newest first. An entry may be repeated if the host ends another run during the iteration. */
  async *readHostHistory(host: string): AsyncGenerator<HostHistoryEntry> {
    const { connection, keys } = this.#backend;
    const oldest = await this.#readRetentionCutoff();
    for (let from = 0; ; from += ENTRIES_PER_READ) {
      const found = await connection.use((client) =>
        client.lrange(keys.of(`history:${host}`), from, from + ENTRIES_PER_READ - 1),
      );
      for (const [format, at, run = "", state, changed] of found.map((entry) => entry.split(" "))) {
        if (Number(format) !== HISTORY_FORMAT) continue;
        if (Number(at) < oldest) return;
        yield { run, at: Number(at), state: state as HostState, changed: changed === "1" };
      }
      if (found.length < ENTRIES_PER_READ) return;
    }
  }

  async readRunRecords(runs: string[]): Promise<Map<string, RunHistoryRecord>> {
    const { connection, keys } = this.#backend;
    const ids = [...new Set(runs)];
    if (ids.length === 0) return new Map();
    const found = await connection.use((client) => client.hmget(keys.of("records"), ...ids));
    const records = ids.map((id, at): [string, RunHistoryRecord] => [id, JSON.parse(found[at] ?? "{}")]);
    return new Map(records.filter(([, { v }]) => v === HISTORY_FORMAT));
  }

  listLiveRuns(): Promise<string[]> {
    const { connection, keys } = this.#backend;
    return connection.use((client) => client.smembers(keys.of("live")));
  }

  async #readRetentionCutoff(): Promise<number> {
    const [now, retention] = await Promise.all([this.#backend.now(), this.readRetention()]);
    return Math.max(now - retention, 0);
  }
}
