import { pino } from "pino";
import { isFinal } from "#core/model/outcome";
import { Backend } from "#store/backend/backend";
import { StoreError } from "#store/redis/errors";
import { LeaseLostError } from "#store/runs/lease";
import { Store } from "#store/store";
import { ActiveHost } from "#worker/dispatch/active-host";
import { RunCache } from "#worker/jobs/run-cache";
import { ModelHost } from "./model-host.ts";

const REPLACE_KEYS = `
  for _, key in ipairs(redis.call("KEYS", ARGV[2] .. "*")) do redis.call("DEL", key) end
  for _, key in ipairs(redis.call("KEYS", ARGV[1] .. "*")) do redis.call("COPY", key, ARGV[2] .. key:sub(#ARGV[1] + 1)) end`;

/**
 * The real store and the real worker logic, with a model of everything between them. Only one task runs at a time,
 * chosen by `random`, so a seed determines the order of all events.
 */
export class Simulation {
  readonly store: Store;
  readonly hosts: Record<string, ModelHost>;
  /** Queue jobs that could be delivered. */
  readonly queueJobs = [];
  /** Tasks that are blocked just before they send or receive a message. */
  readonly blocked: (() => void)[] = [];
  /** How likely a message is to be lost or repeated. */
  faults = 0.08;
  /** Called when a launch that had not been sent is allowed. */
  onFirstSend = async (_request) => {};
  readonly #random: () => number;
  readonly #real: Backend;
  readonly #activeHosts = new Map();
  readonly #runCaches = new Map();
  #onIdle = { resolve() {}, reject(_) {} };

  constructor(real: Backend, names: string[], random: () => number) {
    this.#real = real;
    this.#random = random;
    this.hosts = Object.fromEntries(names.map((name) => [name, new ModelHost()]));
    this.store = new Store(this.#createBackend());
  }

  pick(list) {
    return list[Math.floor(this.#random() * list.length)];
  }

  removeRandom(list) {
    return list.splice(Math.floor(this.#random() * list.length), 1)[0];
  }

  /** Resumes one blocked task until it blocks again or ends. */
  proceed() {
    const resume = this.removeRandom(this.blocked);
    return resume && this.#runUntilIdle(resume);
  }

  deliver(queueJob) {
    const worker = queueJob.worker ?? this.pick(["w1", "w2", "w3"]);
    return this.#runUntilIdle(() =>
      this.#processHost(queueJob, worker).then(
        () => this.#onIdle.resolve(),
        (error) =>
          error instanceof LeaseLostError || error instanceof StoreError
            ? this.#onIdle.resolve()
            : this.#onIdle.reject(error),
      ),
    );
  }

  /** What the reconciler does for a host that it finds overdue, rightly or not. */
  async reissue(run, { index, state, fencingToken, sequence = 0 }) {
    if (isFinal(state) || state === "waiting") return;
    await this.store.backend.transition("fleet/reissue", {
      queueJobs: [{ run, index, fencingToken, sequence }],
    });
  }

  /** Copies Redis's keys. The returned function restores them, while workers keep their in-memory state. */
  async backUp() {
    const { connection, keys } = this.#real;
    const copy = (from, to) => connection.client.eval(REPLACE_KEYS, 0, `${from}:`, `${to}:`);
    await copy(keys.prefix, `backup-${keys.prefix}`);
    return () => copy(`backup-${keys.prefix}`, keys.prefix);
  }

  async #runUntilIdle(start) {
    await new Promise((resolve, reject) => {
      this.#onIdle = { resolve, reject };
      start();
    });
    await this.store.backend.waitForFollowUps();
  }

  #step = () =>
    new Promise<void>((resolve) => {
      this.blocked.push(resolve);
      this.#onIdle.resolve();
    });

  #shouldFail = () => this.#random() < this.faults;

  async #processHost(queueJob, worker) {
    const key = JSON.stringify([
      worker,
      queueJob.run,
      queueJob.index,
      queueJob.fencingToken,
      queueJob.sequence,
    ]);
    const known = this.#activeHosts.get(key);
    this.#activeHosts.delete(key);
    const activeHost = known ?? (await ActiveHost.acquire(this.#createWorkerContext(worker), queueJob));
    const wait = await activeHost?.processHost({ onWaiting() {}, onResponse() {} });
    if (!wait) return;
    const sequence = queueJob.sequence + 1;
    await activeHost.recordWait(wait, sequence);
    this.#activeHosts.set(
      JSON.stringify([worker, queueJob.run, queueJob.index, queueJob.fencingToken, sequence]),
      activeHost,
    );
    this.queueJobs.push({ ...queueJob, worker, sequence });
  }

  #createWorkerContext(worker) {
    const backend = this.#createBackend();
    const direct = backend.transition.bind(backend);
    backend.transition = async (...args) => {
      await this.#step();
      if (this.#shouldFail()) throw new StoreError("redis_unavailable", "no request");
      let reply = await direct(...args);
      if (args[0] === "host/mark-sent" && reply?.sendCount === 1 && !reply.expired)
        await this.onFirstSend(args[1]);
      if (this.#shouldFail()) reply = await direct(...args);
      await backend.waitForFollowUps();
      if (this.#shouldFail()) throw new StoreError("redis_unavailable", "no reply");
      return reply;
    };
    let notifyExit = () => {};
    const pool = {
      listen(_jid, listener) {
        notifyExit = listener;
        return () => {};
      },
      use: ({ destination }, operation) => {
        const step = () => this.#step().then(notifyExit);
        const session = this.hosts[destination.connection.address].session(step, this.#shouldFail);
        return operation({ session, watchers: new Set(), login: { exitOtherUsersShells() {} } }, true);
      },
    };
    const store = new Store(backend);
    if (!this.#runCaches.has(worker)) this.#runCaches.set(worker, new RunCache(this.store));
    const log = pino({ level: "silent" });
    const { signal } = new AbortController();
    return {
      worker,
      store,
      storeId: "s",
      runs: this.#runCaches.get(worker),
      secretCheck: { tryDecline: () => false },
      pool,
      clock: { now: () => 0 },
      log,
      signal,
      fleetLoad: { activeHostCount: 0 },
      onLaunch() {},
      onUntracked() {},
    };
  }

  #createBackend() {
    const backend = new Backend(this.#real.connection, this.#real.keys, this.#real.sealer);
    backend.loadQueues = async () => ({ add: async (routedJobs) => this.queueJobs.push(...routedJobs) });
    return backend;
  }
}
