import type { FinalState } from "#core/model/outcome";
import type { Policy, RunSettings } from "#core/model/plan";
import type { Transition, TransitionTarget } from "#core/model/transition";
import { Backend } from "#store/backend/backend";
import type { RoutedQueueJob } from "#store/queue/queue-job";
import type { Queues } from "#store/queue/queues";
import { HostLease } from "#store/runs/lease";
import { type NewHost, storeRun } from "#store/runs/submission";
import type { RunMetadata } from "#store/schema/records";
import { openStore, Store } from "#store/store";

export const LAUNCH_IDENTITY = { user: "ana", dir: "/jobs", dirId: "d", boot: "b" };

export const createEnd = (state: FinalState, started = state !== "unreachable"): TransitionTarget => ({
  kind: "end",
  outcome: { state, started },
});

type Host = string | (Partial<NewHost> & { name: string });

export interface LeasedHost {
  run: string;
  name: string;
  lease: HostLease;
  playState?: unknown;
  isProbe: boolean;
  /** Marks a job as sent, and stores its end with the transition. Returns whether the lease is still held. */
  work(move: Transition, job?: { untracked?: boolean }): Promise<boolean>;
}

/** Acts as a worker against the real store, one transition at a time, with no queue, host or program. */
export class StoreDriver {
  readonly store: Store;
  readonly #queueJobs: RoutedQueueJob[] = [];

  private constructor(real: Backend) {
    const backend = new Backend(real.connection, real.keys, real.sealer);
    backend.loadQueues = async () =>
      ({ add: async (issued) => void this.#queueJobs.push(...issued) }) as Queues;
    this.store = new Store(backend);
  }

  static async open(redis: string, prefix: string): Promise<StoreDriver> {
    return new StoreDriver((await openStore({ redis, prefix, secrets: ["secret"] })).backend);
  }

  /** Under `policy.timing`, hosts may have the windows 0 and 1, which are open until `setWindows` says otherwise. */
  async submit(id: string, hosts: Host[], policy: Partial<Policy> = {}) {
    await storeRun(this.store.backend, {
      id,
      metadata: {
        kind: policy.isPlay ? "play" : "task",
        startedBy: { user: "ana" },
        windows: policy.timing && [[], []],
      } as RunMetadata,
      operator: "ana",
      policy: { startWithin: 1e9, keep: 1e9, outputBudget: 1e9, ...policy },
      spec: { plan: {}, settings: {} as RunSettings },
      hosts: hosts.map((host) => {
        const { name, ...rest } = typeof host === "string" ? { name: host } : host;
        return { target: { name, groups: [] }, zone: "default", stage: 0, ...rest };
      }),
      payloads: [],
    });
    await this.store.backend.waitForFollowUps();
    return this.store.getRun(id);
  }

  /** A play with one stage. */
  play(id: string, hosts: Host[], sizes: (number | string)[] = ["100%"], policy: Partial<Policy> = {}) {
    return this.submit(id, hosts, { isPlay: true, stages: { 0: { sizes } }, ...policy });
  }

  /** Does what the reconciler does at a window's edge. A number is the time for which that window stays open. */
  async setWindows(run: string, ...states: (boolean | number)[]) {
    const now = await this.store.backend.now();
    const intervals = states.map((open) =>
      open ? { opens: now, closes: open === true ? undefined : now + open } : { opens: now + 1e9 },
    );
    await this.store.backend.transition("run/renew-windows", { run, intervals });
    await this.store.backend.waitForFollowUps();
  }

  /** Acquires every host that has been admitted. */
  async acquireAdmitted(): Promise<LeasedHost[]> {
    const taken = [];
    await this.store.backend.waitForFollowUps();
    while (this.#queueJobs.length > 0) {
      taken.push(
        ...(await Promise.all(this.#queueJobs.splice(0).map((queueJob) => this.#acquireHost(queueJob)))),
      );
      await this.store.backend.waitForFollowUps();
    }
    return taken.filter((host) => host !== undefined);
  }

  /** Advances each admitted host as `decide` says, until none is admitted. Returns the names admitted in each round. */
  async runRounds(decide: (host: LeasedHost) => Transition) {
    const rounds = [];
    for (let hosts = await this.acquireAdmitted(); hosts.length > 0; hosts = await this.acquireAdmitted()) {
      rounds.push(hosts.map(({ name }) => name).join(" "));
      await Promise.all(hosts.map((host) => host.lease.advance(decide(host))));
    }
    return rounds;
  }

  [Symbol.asyncDispose]() {
    return this.store.close();
  }

  async #acquireHost(queueJob: RoutedQueueJob): Promise<LeasedHost | undefined> {
    const { lease, playState, probe } = (await HostLease.acquire(this.store.backend, queueJob, "w1")) ?? {};
    if (!lease) return undefined;
    const work: LeasedHost["work"] = async (move, job = {}) =>
      (await lease.markSent(0, LAUNCH_IDENTITY)) &&
      lease.advance({ job: { number: 0, started: true, ...job }, ...move });
    return {
      run: queueJob.run,
      name: queueJob.host,
      lease,
      work,
      isProbe: Boolean(probe),
      playState:
        playState && this.store.backend.codec.playState.decrypt(playState, queueJob.run, queueJob.index),
    };
  }
}
