import type { Backend } from "../backend/backend.ts";
import { getWorkerQueueName, getZoneQueueName } from "../queue/queue-job.ts";
import { StoredRun } from "../runs/stored-run.ts";
import { WorkerRegistry } from "../workers/worker-registry.ts";

/** As in `lua/state/metrics.lua`. */
const DELAY_BUCKETS = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60];

/** Statistics across all runs: activity, counters, and the queues in use. */
export class Statistics {
  readonly #backend: Backend;

  constructor(backend: Backend) {
    this.#backend = backend;
  }

  /**
   * `busyRuns` excludes paused runs that have no launching or running host. `lastUsed` is when a run was last
   * stored or finished.
   */
  async readActivity(): Promise<{ liveRuns: number; busyRuns: number; lastUsed: number }> {
    const { connection, keys } = this.#backend;
    const [live, lastUsed] = await connection.use((client) =>
      Promise.all([client.smembers(keys.of("live")), client.hget(keys.of("meta"), "lastUsed")]),
    );
    const runs = await Promise.all(live.map((id) => new StoredRun(this.#backend, id).read()));
    const busy = runs.filter(
      ({ progress: { pause, counts } }) => !pause || counts.launching || counts.running,
    );
    return { liveRuns: live.length, busyRuns: busy.length, lastUsed: Number(lastUsed) };
  }

  /** Totals since the store was made. The buckets of `delay` are cumulative, in seconds. */
  async readCounters(): Promise<Record<string, number>> {
    const stored = await this.#backend.connection.use((client) =>
      client.hgetall(this.#backend.keys.of("metrics")),
    );
    const counters = Object.fromEntries(Object.entries(stored).map(([name, value]) => [name, Number(value)]));
    let cumulativeCount = 0;
    for (const bucket of DELAY_BUCKETS) {
      cumulativeCount += counters[`delay:${bucket}`] ?? 0;
      counters[`delay:${bucket}`] = cumulativeCount;
    }
    return { ...counters, "delay:sum": (counters["delay:millis"] ?? 0) / 1000 };
  }

  /** The queues of the live workers and their zones, and of zones where hosts wait for a worker. */
  async listQueues(): Promise<{ name: string; zone: string; kind: "zone" | "worker" }[]> {
    const { connection, keys } = this.#backend;
    const [workers, live] = await Promise.all([
      new WorkerRegistry(this.#backend).listLive(),
      connection.use((client) => client.srandmember(keys.of("live"), 100)),
    ]);
    const runs = await Promise.all(live.map((id) => new StoredRun(this.#backend, id).read()));
    const zones = new Set([
      ...workers.map(({ zone }) => zone),
      ...runs.flatMap(({ progress }) => progress.zones),
    ]);
    return [
      ...[...zones].sort().map((zone) => ({ name: getZoneQueueName(zone), zone, kind: "zone" as const })),
      ...workers.map(({ id, zone }) => ({ name: getWorkerQueueName(id), zone, kind: "worker" as const })),
    ];
  }
}
