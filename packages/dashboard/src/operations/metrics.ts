import { Registry } from "@prometheus-io/client";
import type { FastifyInstance } from "fastify";
import type { SavedJobs } from "#controller/api/fleet";
import type { JobStatus } from "#controller/api/jobs";
import type { InternalFleet, Operations } from "#controller/operations";
import { finalStates } from "#core/model/outcome";
import { DEFAULT_ZONE, type WorkerInfo } from "#core/model/run";
import type { CheckRedis } from "./health.ts";

type QueueStats = Awaited<ReturnType<Operations["readQueueStats"]>>;

interface Sample {
  metricName?: string;
  labels: Record<string, string>;
  value: number;
}

/** All metrics are fleet-wide and come from Redis, so scraping one dashboard is enough. */
export function registerMetricsRoute(
  app: FastifyInstance,
  fleet: InternalFleet,
  checkRedis: CheckRedis,
  jobs?: SavedJobs,
): void {
  app.get("/metrics", { preHandler: checkRedis }, async (_, reply) => {
    const { operations } = fleet;
    const [queues, workers, dead, counters] = await Promise.all([
      operations.readQueueStats(),
      fleet.workers(),
      operations.listDeadWorkers(),
      operations.readCounters(),
    ]);
    // A zone that has lost its workers must read 0, since an alert cannot compare what is missing.
    const zones = new Set([DEFAULT_ZONE, ...[...workers, ...dead, ...queues].map(({ zone }) => zone)]);
    const snapshot = [
      ...buildQueueMetrics(queues),
      ...buildWorkerMetrics(workers, [...zones]),
      ...buildCounterMetrics(counters),
      ...buildJobMetrics((await jobs?.list()) ?? []),
    ];
    const registry = Registry.aggregate([snapshot]);
    return reply.type(registry.contentType).send(await registry.metrics());
  });
}

/** A metric in the JSON form that `Registry.aggregate` reads. */
function buildMetric(
  type: "counter" | "gauge" | "histogram",
  name: string,
  help: string,
  values: Sample[],
): object {
  return { type, name: `hostwave_${name}`, help, values };
}

function buildQueueMetrics(queues: QueueStats): object[] {
  const buildGauge = (name: string, help: string, field: "depth" | "delayed" | "lagSeconds"): object =>
    buildMetric(
      "gauge",
      name,
      help,
      queues.map(({ zone, kind, [field]: value }) => ({ labels: { zone, kind }, value })),
    );
  return [
    buildGauge("queue_depth", "Queue jobs that are due and wait for a slot.", "depth"),
    buildGauge("queue_delayed", "Queue jobs that are not due yet.", "delayed"),
    buildGauge("queue_lag_seconds", "How long the next queue job has been due.", "lagSeconds"),
  ];
}

function buildWorkerMetrics(workers: WorkerInfo[], zones: string[]): object[] {
  function buildGauge(name: string, help: string, measure: (worker: WorkerInfo) => number): object {
    const values = zones.map((zone) => ({
      labels: { zone },
      value: workers.reduce((sum, worker) => sum + (worker.zone === zone ? measure(worker) : 0), 0),
    }));
    return buildMetric("gauge", name, help, values);
  }
  return [
    buildGauge("workers", "Live workers.", () => 1),
    buildGauge("slots", "Slots of live workers.", ({ concurrency }) => concurrency),
    buildGauge("slots_busy", "Slots in use.", ({ busy }) => busy),
    buildGauge("connections", "Open connections to hosts.", ({ connections }) => connections),
  ];
}

function buildCounterMetrics(counters: Record<string, number>): object[] {
  const readSample = (key: string, labels = {}): Sample => ({ labels, value: counters[key] ?? 0 });
  const readDelay = (suffix: string, key: string, labels = {}): Sample => ({
    ...readSample(`delay:${key}`, labels),
    metricName: `hostwave_record_delay_seconds_${suffix}`,
  });
  const bounds = Object.keys(counters).flatMap((key) => /(?<=^delay:)[\d.]+$/.exec(key) ?? []);
  const outcomes = finalStates.map((state) => readSample(`outcome:${state}`, { state }));
  return [
    buildMetric("counter", "launches_total", "Jobs launched on hosts.", [readSample("launches")]),
    buildMetric("counter", "polls_total", "Polls of running jobs.", [readSample("polls")]),
    buildMetric("counter", "handshakes_total", "SSH handshakes.", [readSample("handshakes")]),
    buildMetric("counter", "outcomes_total", "Hosts that ended, by state.", outcomes),
    buildMetric("histogram", "record_delay_seconds", "From a job's end on its host to its record in Redis.", [
      ...bounds.sort((a, b) => Number(a) - Number(b)).map((le) => readDelay("bucket", le, { le })),
      readDelay("bucket", "count", { le: "+Inf" }),
      readDelay("sum", "sum"),
      readDelay("count", "count"),
    ]),
  ];
}

/**
 * An event that has never occurred has the timestamp 0, so that an alert on its age fires. The label is not
 * `job`, which Prometheus sets.
 */
function buildJobMetrics(jobs: JobStatus[]): object[] {
  const parseSeconds = (time: string | undefined): number => (time ? Date.parse(time) / 1000 : 0);
  function buildGauge(name: string, help: string, measure: (job: JobStatus) => number): object {
    const values = jobs.map((job) => ({ labels: { saved_job: job.name }, value: measure(job) }));
    return buildMetric("gauge", `job_${name}`, help, values);
  }
  return [
    buildGauge(
      "last_success_timestamp_seconds",
      "When a run of the job last succeeded on every host.",
      (job) => parseSeconds(job.lastSuccess?.at),
    ),
    buildGauge(
      "last_success_changed_hosts",
      "Hosts that it changed, or in check mode would change.",
      (job) => job.lastSuccess?.changed ?? 0,
    ),
    buildGauge(
      "last_missed_timestamp_seconds",
      "The latest scheduled time at which it did not start.",
      (job) => parseSeconds(job.lastMissed?.at),
    ),
    buildGauge("next_start_timestamp_seconds", "Its next scheduled time.", (job) =>
      parseSeconds(job.nextStart),
    ),
  ];
}
