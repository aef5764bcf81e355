import type { FastifyBaseLogger } from "fastify";
import type { Fleet } from "#controller/api/fleet";
import type { CheckRedis } from "../operations/health.ts";
import { RunFeed } from "./run-feed.ts";

/** A feed stays open this long after its last user, who may visit a host's page and come back. */
const LINGER_MILLIS = 30_000;

interface Entry {
  feed: RunFeed;
  users: number;
  closing?: NodeJS.Timeout;
}

/** One feed for each run that is being watched, however many pages watch it. */
export class FeedRegistry {
  readonly #entries = new Map<string, Entry>();
  readonly #log: FastifyBaseLogger;
  readonly #fleet: Fleet;
  readonly #checkRedis: CheckRedis;

  constructor(fleet: Fleet, checkRedis: CheckRedis, log: FastifyBaseLogger) {
    this.#log = log;
    this.#fleet = fleet;
    this.#checkRedis = checkRedis;
  }

  async use<Value>(reference: string, work: (feed: RunFeed) => Promise<Value>): Promise<Value> {
    const entry = this.#entries.get(reference) ?? (await this.#open(reference));
    entry.users++;
    clearTimeout(entry.closing);
    try {
      return await work(entry.feed);
    } finally {
      if (--entry.users === 0) entry.closing = setTimeout(() => entry.feed.close(), LINGER_MILLIS).unref();
    }
  }

  close(): void {
    for (const { feed } of this.#entries.values()) feed.close();
  }

  async #open(reference: string): Promise<Entry> {
    const run = await this.#fleet.getRun(reference);
    const status = await run.status();
    const opened = this.#entries.get(run.id);
    if (opened) return opened;
    const entry = { feed: new RunFeed(run, status, this.#checkRedis), users: 0 };
    this.#entries.set(run.id, entry);
    // A feed also closes on any error. Its clients then reconnect, and get a new feed or the error.
    const { closed } = entry.feed;
    closed.addEventListener("abort", () => {
      this.#entries.delete(run.id);
      if (closed.reason.name !== "AbortError")
        this.#log.warn({ run: run.id, err: closed.reason }, "feed failed");
    });
    return entry;
  }
}
