import type { JobStatus } from "#core/model/job";
import { parseNotifiedResult } from "./status-parser.ts";

const NOTIFICATION_PATTERN = /^hostwave-bell (\S+) (exit|end)(?: (.*))?$/s;
const MAX_LINE_LENGTH = 4096;
/** Bounds the stored results, since a background job is never polled and its result is never taken. */
const MAX_RESULTS = 64;

/** A job sends `exit` when its command exits, and `end` when its output is stored, usually within this time. */
const DRAIN_MILLIS = 50;

/** Parses exit notifications from a shell's stderr. Each `subscribe` call allows one notification for its job. */
export class ExitNotificationReader {
  readonly #onJobExit: (jid: string) => void;
  readonly #subscriptions = new Map<string, NodeJS.Timeout | undefined>();
  readonly #results = new Map<string, JobStatus | undefined>();
  #partialLine = "";

  constructor(onJobExit: (jid: string) => void) {
    this.#onJobExit = onJobExit;
  }

  subscribe(jid: string): void {
    if (!this.#subscriptions.has(jid)) this.#subscriptions.set(jid, undefined);
  }

  unsubscribe(jid: string): void {
    clearTimeout(this.#subscriptions.get(jid));
    this.#subscriptions.delete(jid);
    this.#results.delete(jid);
  }

  /** Removes and returns the result that was included in the job's exit notification, if any. */
  takeResult(jid: string): JobStatus | undefined {
    const result = this.#results.get(jid);
    this.#results.delete(jid);
    return result;
  }

  readChunk(chunk: Buffer): void {
    const lines = (this.#partialLine + chunk.toString("latin1")).split("\n");
    this.#partialLine = (lines.pop() ?? "").slice(0, MAX_LINE_LENGTH);
    for (const line of lines) {
      const [, jid, event, result] = NOTIFICATION_PATTERN.exec(line) ?? [];
      if (jid === undefined) continue;
      if (result && (this.#subscriptions.has(jid) || this.#results.has(jid)))
        this.#storeResult(jid, parseNotifiedResult(result));
      if (!this.#subscriptions.has(jid)) continue;
      if (event === "end") this.#notifyExit(jid);
      else
        this.#subscriptions.getOrInsertComputed(jid, () =>
          setTimeout(() => this.#notifyExit(jid), DRAIN_MILLIS),
        );
    }
  }

  close(): void {
    for (const jid of this.#subscriptions.keys()) this.unsubscribe(jid);
  }

  #notifyExit(jid: string): void {
    const result = this.#results.get(jid);
    this.unsubscribe(jid);
    // If only `exit` has arrived, `end` can still deliver the result before the poll, so keep the entry.
    this.#storeResult(jid, result);
    this.#onJobExit(jid);
  }

  #storeResult(jid: string, result: JobStatus | undefined): void {
    this.#results.set(jid, result);
    const [oldest = jid] = this.#results.keys();
    if (this.#results.size > MAX_RESULTS) this.#results.delete(oldest);
  }
}
