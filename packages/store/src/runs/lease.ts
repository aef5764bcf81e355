import type { HostError } from "#core/model/outcome";
import type { JobNumber } from "#core/model/run";
import type { Destination } from "#core/model/target";
import type { AddedHost } from "#core/model/transition";
import type { Backend, Transition } from "../backend/backend.ts";
import type { QueueJob } from "../queue/queue-job.ts";
import type { LaunchIdentity } from "../schema/records.ts";
import { type AdvanceRecord, encodeAdvance } from "./advance-encoding.ts";
import { StoredRun } from "./stored-run.ts";

const HOSTS_PER_ADD = 200;

/** A host's state after the latest transition. Durations are in milliseconds. */
export interface HostStatus {
  state: "launching" | "running";
  stage: number;
  round: number;
  first: boolean;
  batch?: number;
  batchSize?: number;
  transitionCount: number;
  /** The number of workers that died since its last move, while they were or may have been evaluating its step. */
  workerDeaths?: number;
  /** Set once the current job has been sent. */
  launchIdentity?: LaunchIdentity;
  sentAt?: number;
  sendCount: number;
  /** The number of connections that failed before the job was sent. */
  connectFailures: number;
  unresponsiveMillis?: number;
  cancel?: true;
  /** The host was `unknown`, and is being queried again. */
  recheck?: true;
  /** `--start-within` has passed. */
  expired: boolean;
  /** Why its first launch, which may never have arrived, must not be sent again. */
  resendBlocker?: "window_closed" | "deadline_passed";
  /** If the host is unreachable, it is to be suspended as offline. */
  waitsOffline?: true;
  /** The time until the job may launch. */
  launchDelay: number;
}

/** The queue job by which the worker will return to the host. */
export interface NextQueueJob {
  sequence: number;
  delay: number;
}

/** The values are still encrypted, because a failure to decrypt them must be recorded as the host's result. */
export interface AcquiredHost {
  lease: HostLease;
  target: string;
  playState?: string;
  /** The destination of an offline host, which is only to be probed. */
  probe?: string;
}

/** The host has ended, is waiting again, or has a new fencing token. */
export class LeaseLostError extends Error {}

/** One worker's lease on one host. Once the lease has ended, every transition is rejected with `LeaseLostError`. */
export class HostLease {
  hostStatus: HostStatus;
  readonly #backend: Backend;
  readonly #identity: { run: string; index: number; fencingToken: number; worker: string };

  private constructor(
    backend: Backend,
    { run, index, fencingToken }: QueueJob,
    worker: string,
    hostStatus: HostStatus,
  ) {
    this.#backend = backend;
    this.#identity = { run, index, fencingToken, worker };
    this.hostStatus = hostStatus;
  }

  static async acquire(
    backend: Backend,
    queueJob: QueueJob,
    worker: string,
  ): Promise<AcquiredHost | undefined> {
    const { run, index, fencingToken, sequence } = queueJob;
    type Reply = Omit<AcquiredHost, "lease"> & { hostStatus: HostStatus };
    const reply = await backend.transition<Reply>("host/acquire", {
      run,
      index,
      fencingToken,
      sequence,
      worker,
    });
    return reply && { ...reply, lease: new HostLease(backend, queueJob, worker, reply.hostStatus) };
  }

  /**
   * Durably marks the job as sent, unless it is too late. The job may be launched only if this returns true.
   * `replace` discards the earlier launch identity, and requires that the host rejected the only earlier launch.
   */
  async markSent(job: JobNumber, launchIdentity: LaunchIdentity, { replace = false } = {}): Promise<boolean> {
    await this.#apply("host/mark-sent", { job, launchIdentity, replace });
    if (this.hostStatus.expired || this.hostStatus.resendBlocker) return false;
    await this.#backend.connection.waitForReplication();
    return true;
  }

  markRunning(nextJob: NextQueueJob, timeLimit: number | undefined): Promise<void> {
    return this.#apply("host/mark-running", { nextJob, timeLimit });
  }

  /** Like `markRunning`, for a poll that found no change. It waits briefly, to share a script with other polls. */
  async recordPoll(nextJob: NextQueueJob, timeLimit: number | undefined): Promise<void> {
    const request = { ...this.#guard, nextJob, timeLimit };
    if (!(await this.#backend.deferTransition("host/mark-running", request))) throw new LeaseLostError();
  }

  /** Makes a background job of an earlier step the host's current job. */
  adoptJob(job: { job: JobNumber; launchIdentity: LaunchIdentity; sentAt: number }): Promise<void> {
    return this.#apply("host/mark-running", { adopt: job });
  }

  markUnresponsive(nextJob: NextQueueJob, unresponsiveMillis: number, error: HostError): Promise<void> {
    return this.#apply("host/mark-unresponsive", {
      nextJob,
      unresponsiveMillis,
      error: JSON.stringify(error),
    });
  }

  defer(nextJob: NextQueueJob, connectFailures: number, error?: HostError): Promise<void> {
    return this.#apply("host/defer", { nextJob, connectFailures, error: error && JSON.stringify(error) });
  }

  /** Suspends the host until a probe reaches it, and ends the lease. A failed probe passes no `destination`. */
  async markOffline(error: HostError, destination?: Destination): Promise<void> {
    const { run, index } = this.#identity;
    const values = destination ? [this.#backend.codec.probe.encrypt(destination, run, index)] : [];
    await this.#tryApply(
      "host/mark-offline",
      { error: JSON.stringify(error), jitter: Math.random() },
      ...values,
    );
  }

  /** Unsuspends an offline host, and ends the lease. */
  async markOnline(): Promise<void> {
    await this.#tryApply("host/mark-online", {});
  }

  /** Records that this worker is about to evaluate the host's step, so that its death would count against the host. */
  beginEvaluation(): Promise<void> {
    return this.#apply("host/begin-evaluation", {});
  }

  /** Returns whether the worker still holds the lease. */
  async advance(transition: AdvanceRecord): Promise<boolean> {
    if (transition.addHosts?.length) await this.#addHosts(transition.addHosts);
    const { request, values } = await encodeAdvance(this.#backend, this.#identity, transition);
    return this.#tryApply("host/advance", request, ...values);
  }

  /** A target is encrypted with its index, so this repeats until the run has every name. */
  async #addHosts(added: AddedHost[]): Promise<void> {
    const run = new StoredRun(this.#backend, this.#identity.run);
    for (let offset = 0; offset < added.length;) {
      const page = added.slice(offset, offset + HOSTS_PER_ADD);
      const { total } = (await run.read()).progress;
      const missingNames = await run.findMissingNames(page.map(({ target }) => target.name));
      const missing = page.filter(({ target }) => missingNames.delete(target.name));
      if (missing.length === 0) {
        offset += HOSTS_PER_ADD;
        continue;
      }
      const hosts = missing.map(({ target, ...fields }) => ({
        name: target.name,
        state: "waiting",
        ...fields,
      }));
      const targets = missing.map(({ target }, position) =>
        this.#backend.codec.target.encrypt(target, run.id, total + position),
      );
      await this.#apply("host/add-hosts", { total, hosts }, ...targets);
    }
  }

  get #guard(): { run: string; transitionCount: number; sendCount: number } {
    const { transitionCount, sendCount } = this.hostStatus;
    return { ...this.#identity, transitionCount, sendCount };
  }

  async #apply(name: Transition, request: object, ...values: string[]): Promise<void> {
    if (!(await this.#tryApply(name, request, ...values))) throw new LeaseLostError();
  }

  async #tryApply(name: Transition, request: object, ...values: (string | Buffer)[]): Promise<boolean> {
    const hostStatus = await this.#backend.transition<HostStatus>(
      name,
      { ...this.#guard, ...request },
      ...values,
    );
    this.hostStatus = hostStatus ?? this.hostStatus;
    return hostStatus !== undefined;
  }
}
