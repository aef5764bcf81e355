import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { hasMatchingSecret, NO_SECRET } from "#core/secrets/seal";
import { SecretUsage } from "#store/fleet/secret-usage";
import type { QueueJob } from "#store/queue/queue-job";
import type { Store } from "#store/store";

/** The delay before declining a host, so that a worker that still consumes the queue does not busy-loop on it. */
const DECLINE_DELAY_MILLIS = 500;

/**
 * Prevents a worker with the wrong secret from failing hosts that other workers could process. The correct secret
 * is inferred from usage: a worker's secret is wrong if it decrypts no live run, and either a live run exists or
 * other workers have the most recently used secret. A worker with the correct secret still fails a run that no
 * worker can decrypt, since that run was submitted with the wrong secret.
 */
export class SecretCheck {
  /** The result of the last `refresh`. While it is true, the worker accepts no work. */
  isWrong = false;
  readonly #store: Store;
  readonly #usage: SecretUsage;
  readonly #worker: string;
  readonly #zone: string;
  readonly #fingerprints: string[];
  readonly #runFingerprints = new LRUCache<string, string>({
    max: 10_000,
    fetchMethod: (run) => this.#readRunFingerprint(run),
  });
  readonly #notifiedRuns = new LRUCache<string, true>({ max: 10_000 });

  constructor(store: Store, worker: string, zone: string) {
    this.#store = store;
    this.#usage = new SecretUsage(store.backend);
    this.#worker = worker;
    this.#zone = zone;
    this.#fingerprints = store.backend.sealer.fingerprints;
  }

  async refresh(): Promise<void> {
    const latest = await this.#usage.readLatest(this.#fingerprints[0] ?? NO_SECRET);
    this.isWrong =
      !hasMatchingSecret(this.#fingerprints, latest) && (await this.#isFleetUsingOtherSecret(latest));
  }

  /** Requeues the host and returns true, if another worker should process its run. */
  async tryDecline(queueJob: QueueJob): Promise<boolean> {
    const runFingerprint = await this.#runFingerprints.fetch(queueJob.run);
    if (runFingerprint === undefined || hasMatchingSecret(this.#fingerprints, runFingerprint)) return false;
    const [workers] = await Promise.all([this.#store.workerRegistry.listLive(), this.refresh()]);
    const hasCapableWorker = workers.some(
      (other) => other.zone === this.#zone && hasMatchingSecret(other.secrets, runFingerprint),
    );
    if (!hasCapableWorker && !this.isWrong) return false;
    await sleep(DECLINE_DELAY_MILLIS);
    await this.#usage.decline(queueJob, this.#worker);
    return true;
  }

  async #readRunFingerprint(run: string): Promise<string | undefined> {
    const runFingerprint = await this.#usage.readRunFingerprint(run);
    // A full Redis rejects this write. It is repeated for the next run.
    if (runFingerprint !== undefined && hasMatchingSecret(this.#fingerprints, runFingerprint))
      void this.#usage.setLatest(runFingerprint).catch(() => {});
    return runFingerprint;
  }

  async #isFleetUsingOtherSecret(latest: string): Promise<boolean> {
    const [runs, workers] = await Promise.all([
      this.#usage.listLiveRuns(),
      this.#store.workerRegistry.listLive(),
    ]);
    const isUsedByWorker = (secret: string): boolean =>
      workers.some(({ secrets }) => hasMatchingSecret(secrets, secret));
    for (const run of runs) {
      const runFingerprint = await this.#runFingerprints.fetch(run);
      if (runFingerprint !== undefined && hasMatchingSecret(this.#fingerprints, runFingerprint)) return false;
      if (runFingerprint !== undefined && !isUsedByWorker(runFingerprint))
        await this.#reportSecretMismatch(run, runFingerprint);
    }
    return runs.length > 0 || isUsedByWorker(latest);
  }

  async #reportSecretMismatch(run: string, runFingerprint: string): Promise<void> {
    if (this.#notifiedRuns.has(run)) return;
    const advice =
      runFingerprint === NO_SECRET
        ? " The run is unsealed, and needs a worker with HOSTWAVE_SECRET=none."
        : "";
    const message = `The worker ${this.#worker} has another HOSTWAVE_SECRET than this run, and takes none of its hosts.${advice}`;
    await this.#store.getRun(run).appendEvent({ type: "note", message });
    this.#notifiedRuns.set(run, true);
  }
}
