import { HostwaveError } from "#core/errors";
import type { FinalState } from "#core/model/outcome";
import type { Counts, JobNumber, SteerAction } from "#core/model/run";
import type { Backend } from "../backend/backend.ts";
import type { Connection } from "../redis/connection.ts";
import type { StoredPause } from "../schema/records.ts";

export const EVENTS_PER_READ = 500;
export const FIRST_CURSOR = "0-0";

type HostEventFields = { index: number; job?: JobNumber };

/** The events that clients can append to a run directly, without a state transition. */
export type AnnotationEvent =
  | { type: "note"; message: string }
  | {
      type: "steered";
      action: SteerAction;
      by: string;
      hosts: number;
    };

/** Events hold no names or results: readers look those up. */
export type StoredEvent = { cursor: string } & (
  | AnnotationEvent
  | (HostEventFields & { type: "started"; worker: string; step?: string })
  | (HostEventFields & { type: "polled"; remaining?: number })
  | (HostEventFields & { type: "out_of_contact"; error: string })
  | (HostEventFields & { type: "back_in_contact" })
  | (HostEventFields & { type: FinalState })
  | { type: "step"; index: number; entry: number; step: number }
  | { type: "run_paused"; pause: StoredPause; by?: string }
  | { type: "run_resumed"; by?: string }
  | { type: "run_finished"; counts: Counts }
);

export function getCursorTime(cursor: string): number {
  return Number.parseInt(cursor, 10);
}

export function checkCursor(cursor: string): string {
  if (/^\d{1,15}-\d{1,15}$/.test(cursor)) return cursor;
  throw new HostwaveError(
    "bad_cursor",
    `${JSON.stringify(cursor)} is not a cursor. Pass the "cursor" of an event.`,
  );
}

function parseEvent([cursor, [, json]]: [string, string[]]): StoredEvent {
  return { ...JSON.parse(json ?? "{}"), cursor };
}

/** One run's event stream. Call `close` after `waitForEvents`. */
export class EventLog {
  readonly #backend: Backend;
  readonly #key: string;
  #blockingConnection: Connection | undefined;

  constructor(backend: Backend, run: string) {
    this.#backend = backend;
    this.#key = backend.keys.run(run, "events");
  }

  async readLatestCursor(): Promise<string> {
    const [last] = await this.#backend.connection.use((client) =>
      client.xrevrange(this.#key, "+", "-", "COUNT", 1),
    );
    return last?.[0] ?? FIRST_CURSOR;
  }

  async readAt(cursor: string): Promise<StoredEvent | undefined> {
    const [found] = await this.#backend.connection.use((client) => client.xrange(this.#key, cursor, cursor));
    return found && parseEvent(found);
  }

  async readAfter(cursor: string): Promise<StoredEvent[]> {
    const found = await this.#backend.connection.use((client) =>
      client.xrange(this.#key, `(${cursor}`, "+", "COUNT", EVENTS_PER_READ),
    );
    return found.map(parseEvent);
  }

  /** Like `readAfter`, but waits up to `millis` for the first event. */
  async waitForEvents(cursor: string, millis: number): Promise<StoredEvent[]> {
    this.#blockingConnection ??= this.#backend.connection.fork();
    const found = await this.#blockingConnection.use((client) =>
      client.xread("COUNT", EVENTS_PER_READ, "BLOCK", millis, "STREAMS", this.#key, cursor),
    );
    return found?.[0]?.[1].map(parseEvent) ?? [];
  }

  close(): void {
    this.#blockingConnection?.close();
    this.#blockingConnection = undefined;
  }
}
