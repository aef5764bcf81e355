import { readFileSync } from "node:fs";
import { getDistPath } from "#core/dist";
import type { Sealer } from "#core/secrets/seal";
import type { RoutedQueueJob } from "../queue/queue-job.ts";
import type { Queues } from "../queue/queues.ts";
import { type Connection, Script } from "../redis/connection.ts";
import { type Codec, createCodec } from "../schema/codec.ts";
import type { Keys } from "../schema/keys.ts";
import { Batcher } from "./batcher.ts";

/** A file below `lua/transitions/`, without its extension. */
export type Transition = `${"host" | "run" | "fleet" | "file"}/${string}`;

interface Call {
  name: Transition;
  request: object;
  values: (string | Buffer)[];
}

interface ScriptResult {
  replies?: { reply?: unknown }[];
  issuedJobs?: RoutedQueueJob[];
  unfinishedRuns?: Record<string, true>;
}

const FIELDS_PER_READ = 500;

/** Transitions that are batched, because a worker calls them for many hosts and they carry no large values. */
const BATCHED = /^host\/(acquire|mark-sent|mark-running|mark-unresponsive|defer|advance)$/;

/** Lua's JSON parser rejects a lone surrogate, which a truncated name or message can contain. */
const LONE_SURROGATE = /(?<!\\)((?:\\\\)*)\\ud[89a-f][\da-f]{2}/g;

/** The dependencies of all parts of the store: the connection, key names, encryption and the Lua transitions. */
export class Backend {
  readonly connection: Connection;
  readonly keys: Keys;
  readonly sealer: Sealer;
  readonly codec: Codec;
  /** Set by a worker. Returns true for a queue job that it processes directly, which is then not enqueued. */
  intercept: ((queueJob: RoutedQueueJob) => boolean) | undefined;
  readonly #followUps = new Set<Promise<void>>();
  readonly #batcher = new Batcher<Call>((calls) => this.#runScript(calls));
  #script: Script | undefined;
  #queues: Promise<Queues> | undefined;

  constructor(connection: Connection, keys: Keys, sealer: Sealer) {
    this.connection = connection;
    this.keys = keys;
    this.sealer = sealer;
    this.codec = createCodec(sealer);
  }

  /** BullMQ is imported on demand, because it is slow to load and read-only commands do not need it. */
  loadQueues(): Promise<Queues> {
    this.#queues ??= import("../queue/queues.ts").then(
      ({ Queues }) => new Queues(this.connection, this.keys),
    );
    return this.#queues;
  }

  /** Runs one atomic transition. Its follow-up work, such as enqueueing queue jobs, continues in the background. */
  async transition<Reply>(
    name: Transition,
    request: object,
    ...values: (string | Buffer)[]
  ): Promise<Reply | undefined> {
    const call = { name, request, values };
    const reply =
      BATCHED.test(name) && "run" in request
        ? await this.#batcher.add(String(request.run), call)
        : (await this.#runScript([call]))[0];
    return reply as Reply | undefined;
  }

  /** Like `transition`, but waits up to 100 ms, or until `flush`, to share one script with other calls. */
  async deferTransition<Reply>(name: Transition, request: { run: string }): Promise<Reply | undefined> {
    return (await this.#batcher.add(request.run, { name, request, values: [] }, true)) as Reply | undefined;
  }

  flush(): void {
    this.#batcher.flush();
  }

  /** Resolves when the follow-up work of all earlier transitions is done. */
  async waitForFollowUps(): Promise<void> {
    while (this.#followUps.size > 0) await Promise.all(this.#followUps);
  }

  /** Returns milliseconds on Redis's clock. */
  async now(): Promise<number> {
    const [seconds, micros] = await this.connection.use((client) => client.time());
    return Number(seconds) * 1000 + Math.floor(Number(micros) / 1000);
  }

  /** Reads any number of a hash's fields, in commands that are too small to block Redis. */
  async readHashFields(key: string, fields: (string | number)[]): Promise<(string | null)[]> {
    const values: (string | null)[] = [];
    for (let offset = 0; offset < fields.length; offset += FIELDS_PER_READ) {
      const page = fields.slice(offset, offset + FIELDS_PER_READ).map(String);
      values.push(...(await this.connection.use((client) => client.hmget(key, ...page))));
    }
    return values;
  }

  async #runScript(calls: Call[]): Promise<unknown[]> {
    // The build bundles `lua/` into this file.
    this.#script ??= new Script(readFileSync(getDistPath("store.lua"), "utf8"));
    const json = JSON.stringify(
      calls.map(({ name, request, values }) => ({ name, request, valueCount: values.length })),
    );
    const wellFormed = json.includes("\\ud") ? json.replace(LONE_SURROGATE, "$1\\ufffd") : json;
    const args = [this.keys.prefix, wellFormed, ...calls.flatMap(({ values }) => values)];
    const result: ScriptResult = JSON.parse((await this.connection.evaluate(this.#script, args)) as string);
    if (result.issuedJobs || result.unfinishedRuns) {
      // The reconciler repeats whatever fails here.
      const followUp = this.#followUp(result)
        .catch(() => {})
        .finally(() => this.#followUps.delete(followUp));
      this.#followUps.add(followUp);
    }
    return result.replies?.map(({ reply }) => reply) ?? [];
  }

  async #followUp({ issuedJobs = [], unfinishedRuns = {} }: ScriptResult): Promise<void> {
    const toEnqueue = issuedJobs.filter((queueJob) => !this.intercept?.(queueJob));
    if (toEnqueue.length > 0) await (await this.loadQueues()).add(toEnqueue);
    for (const run of Object.keys(unfinishedRuns)) await this.transition("run/advance", { run });
  }
}
