import { randomBytes } from "node:crypto";
import type { Server } from "node:http";
import { hostname } from "node:os";
import { type Logger, pino } from "pino";
import { getErrorMessage } from "#core/errors";
import type { HostQuery } from "#core/model/host-query";
import { checkConcurrency } from "#core/model/run";
import { resolveSettings } from "#core/settings";
import { VERSION } from "#core/version";
import { createDialer } from "#ssh/dialer/dialer";
import type { Dialer, DialerOptions } from "#ssh/transport";
import { reconcile } from "#store/maintenance/reconciler";
import { migrateLiveRuns } from "#store/migrations/migrate-run";
import { FORMAT } from "#store/schema/records";
import { openStore, type Store } from "#store/store";
import { serveHostQueries } from "#store/workers/host-queries";
import { HEARTBEAT_TIMEOUT_MILLIS, type WorkerRecord } from "#store/workers/worker-registry";
import type { Worker, WorkerOptions } from "./api.ts";
import { Dispatcher } from "./dispatch/dispatcher.ts";
import { handleHostQuery } from "./dispatch/host-queries.ts";
import { Evaluator } from "./evaluation/evaluator.ts";
import { AwakeClock } from "./jobs/awake-clock.ts";
import { RunCache } from "./jobs/run-cache.ts";
import { watchUntrackedJob } from "./jobs/untracked-job.ts";
import type { WorkerContext } from "./jobs/worker-context.ts";
import { serveHealth } from "./maintenance/health-server.ts";
import { postNotifications } from "./maintenance/notifications.ts";
import { PeriodicTasks } from "./maintenance/periodic-tasks.ts";
import { hasProcessExited, readFileLimit, readPidNamespaceId } from "./maintenance/process-info.ts";
import { purgeExpiredRuns } from "./maintenance/retention.ts";
import { SecretCheck } from "./maintenance/secret-check.ts";
import { HostPool } from "./remote/pool.ts";
import { createSshCoordination } from "./remote/ssh-coordination.ts";
import { resolveWorkerSettings, type WorkerSettings } from "./settings.ts";

const TICK_MILLIS = 1000;
/** How long a stopping worker waits for its in-flight jobs, and then for Redis. */
const SHUTDOWN_TIMEOUT_MILLIS = 2000;
const WARNING_INTERVAL_MILLIS = 30_000;
/** File descriptors reserved for uses other than the pool: Redis, files and jump hosts. */
const RESERVED_FILES = 64;

type DialerFactory = (options: DialerOptions) => Dialer;

/** Starts a worker, and resolves when it accepts jobs. */
export async function runWorker(
  options: WorkerOptions & { redis: string },
  dialerFactory: DialerFactory = createDialer,
): Promise<Worker> {
  const settings = resolveWorkerSettings(options, process.env);
  const { prefix, secrets } = resolveSettings(options);
  const store = await openStore({ redis: options.redis, prefix, secrets, retryForever: true });
  let worker: FleetWorker | undefined;
  try {
    worker = new FleetWorker(store, await store.ensureId(), settings, dialerFactory);
    await worker.start();
    return worker;
  } catch (error) {
    await (worker ?? store).close();
    throw error;
  }
}

class FleetWorker implements Worker {
  readonly id = `${hostname()
    .replace(/\..*|[^\w-]/g, "")
    .slice(0, 24)}-${randomBytes(3).toString("hex")}`;
  readonly #stopped = Promise.withResolvers<void>();
  readonly closed: Promise<void> = this.#stopped.promise;
  readonly #settings: WorkerSettings;
  readonly #context: WorkerContext;
  readonly #log: Logger;
  readonly #dispatcher: Dispatcher;
  readonly #periodic = new PeriodicTasks((error) => this.#warn(error));
  readonly #abortController = new AbortController();
  readonly #processInfo = {
    startedAt: new Date().toISOString(),
    fileLimit: readFileLimit(),
    space: readPidNamespaceId(),
  };
  readonly #counts = { handshakes: 0, launches: 0 };
  #reportedHandshakes = 0;
  #lastHeartbeatAt = 0;
  #isOnStandby = false;
  #lastWarningAt = Number.NEGATIVE_INFINITY;
  #healthServer: Server | undefined;
  #stopQueries: (() => void) | undefined;
  #closing: Promise<void> | undefined;

  constructor(store: Store, storeId: string, settings: WorkerSettings, dialerFactory: DialerFactory) {
    this.#settings = settings;
    this.#log = pino({ level: settings.logLevel, base: { worker: this.id } }, process.stderr);
    const dialer = dialerFactory({
      allowLocal: settings.allowLocal,
      defaults: settings.defaults,
      peers: createSshCoordination(store, settings.jumpHandshakes),
      onHandshake: () => this.#counts.handshakes++,
    });
    this.#context = {
      worker: this.id,
      store,
      storeId,
      runs: new RunCache(store, settings.allowLocal, new Evaluator(this.#abortController.signal)),
      secretCheck: new SecretCheck(store, this.id, settings.zone),
      pool: new HostPool(dialer, Math.floor((this.#processInfo.fileLimit - RESERVED_FILES) * 0.9)),
      clock: new AwakeClock(),
      log: this.#log,
      fleetLoad: { activeHostCount: 0 },
      signal: this.#abortController.signal,
      onUntracked: (job) =>
        void watchUntrackedJob(job, this.#context.pool, this.#abortController.signal).catch((error) =>
          this.#warn(error),
        ),
      onLaunch: () => this.#counts.launches++,
    };
    this.#dispatcher = new Dispatcher(this.#context, settings.concurrency);
  }

  async start(): Promise<void> {
    const { store, storeId, pool, clock, secretCheck } = this.#context;
    const { health, zone, concurrency, notifyOrigins, notifySecret } = this.#settings;
    if (!store.backend.sealer.hasSecret) {
      this.#log.warn("HOSTWAVE_SECRET is none, so whoever can write to Redis can run commands on the fleet");
    }
    const isReady = (): boolean =>
      !this.#closing &&
      !secretCheck.isWrong &&
      performance.now() - this.#lastHeartbeatAt < HEARTBEAT_TIMEOUT_MILLIS / 3;
    this.#healthServer = health && (await serveHealth(health, isReady));
    await this.#retireExitedLocalWorkers().catch((error) => this.#warn(error));
    await store.workerRegistry.checkVersions();
    await this.#migrateRuns();
    await secretCheck.refresh();
    await this.#sendHeartbeat();
    this.#stopQueries = serveHostQueries(store.backend, this.id, (query) =>
      handleHostQuery(this.#context, query as HostQuery),
    );
    await this.#dispatcher.start(zone, (error) => this.#warn(error));
    await this.#updateStandby();

    const periodic = this.#periodic;
    periodic.schedule(TICK_MILLIS, () => clock.now());
    periodic.schedule(TICK_MILLIS, () => this.#sendHeartbeat());
    periodic.schedule(TICK_MILLIS, () => secretCheck.refresh().then(() => this.#updateStandby()));
    periodic.schedule(TICK_MILLIS, () => this.#retireExitedLocalWorkers());
    periodic.schedule(TICK_MILLIS / 2, () => reconcile(store.backend, this.id, TICK_MILLIS / 2 - 50));
    periodic.schedule(
      TICK_MILLIS,
      () =>
        secretCheck.isWrong ||
        postNotifications({ store, log: this.#log, origins: notifyOrigins, secret: notifySecret }),
    );
    periodic.schedule(TICK_MILLIS, () => pool.closeIdle());
    periodic.schedule(2 * TICK_MILLIS, () => purgeExpiredRuns(pool, store, storeId));
    periodic.schedule(5 * TICK_MILLIS, () => this.#dispatcher.restoreQueues());
    // A restored backup can bring back runs of an older format.
    periodic.schedule(5 * TICK_MILLIS, () => this.#migrateRuns());
    periodic.schedule(15 * TICK_MILLIS, () => {
      this.#dispatcher.evictAbandonedHosts();
      return store.closeUnusedQueues();
    });
    this.#log.info({ zone, concurrency, version: VERSION, pid: process.pid }, "worker ready");
  }

  resize(concurrency: number): void {
    this.#dispatcher.resize(checkConcurrency(concurrency));
    this.#log.info({ concurrency }, "worker resized");
  }

  close(): Promise<void> {
    this.#closing ??= this.#stop().finally(this.#stopped.resolve);
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #stop(): Promise<void> {
    const { store, pool } = this.#context;
    this.#periodic.stop();
    this.#stopQueries?.();
    await this.#waitWithTimeout(this.#dispatcher.stop());
    this.#abortController.abort();
    // If Redis is unavailable, the other workers take over after the heartbeat timeout.
    await this.#waitWithTimeout(store.workerRegistry.retire(this.id));
    this.#dispatcher.dispose();
    await pool.close();
    this.#healthServer?.close();
    store.backend.connection.close();
    this.#log.info("worker stopped");
  }

  async #sendHeartbeat(): Promise<void> {
    const { store, pool } = this.#context;
    const { zone, allowLocal, notifyOrigins } = this.#settings;
    const { slots, inFlightJobs, backlog } = this.#dispatcher;
    const record: WorkerRecord = {
      id: this.id,
      machine: hostname(),
      pid: process.pid,
      version: VERSION,
      format: FORMAT,
      zone,
      concurrency: slots.concurrency,
      busy: slots.activeCount,
      backlog: backlog.length,
      connections: pool.size,
      draining: false,
      allowLocal,
      secrets: store.backend.sealer.fingerprints,
      wrongSecret: this.#context.secretCheck.isWrong,
      notifyOrigins,
      ...this.#counts,
      ...this.#processInfo,
    };
    const reply = await store.workerRegistry.sendHeartbeat(
      record,
      inFlightJobs,
      record.handshakes - this.#reportedHandshakes,
    );
    this.#reportedHandshakes = record.handshakes;
    this.#lastHeartbeatAt = performance.now();
    this.#context.fleetLoad.activeHostCount = reply.activeHostCount;
    if (reply.resize) this.resize(reply.resize);
    if (reply.drain) void this.close();
  }

  async #migrateRuns(): Promise<void> {
    for await (const { run, error } of migrateLiveRuns(this.#context.store.backend)) {
      if (error) this.#warn(`run ${run} cannot be migrated: ${getErrorMessage(error)}`);
      else this.#log.info({ run }, "run migrated");
    }
  }

  async #updateStandby(): Promise<void> {
    const { isWrong } = this.#context.secretCheck;
    if (isWrong === this.#isOnStandby || this.#closing) return;
    this.#isOnStandby = isWrong;
    if (isWrong)
      this.#log.error("this HOSTWAVE_SECRET is not the one that the fleet uses, so the worker takes no work");
    else this.#log.info("the worker takes work again");
    await this.#dispatcher.setStandby(isWrong);
  }

  /**
   * Retires the workers in this pid namespace whose processes have exited, without waiting for the heartbeat
   * timeout.
   */
  async #retireExitedLocalWorkers(): Promise<void> {
    const { workerRegistry } = this.#context.store;
    for (const { id, space, pid } of await workerRegistry.listLive()) {
      if (space && space === this.#processInfo.space && hasProcessExited(pid))
        await workerRegistry.retire(id, { died: true });
    }
  }

  async #waitWithTimeout(operation: Promise<void>): Promise<void> {
    const timeout = Promise.withResolvers<void>();
    using _timer = setTimeout(timeout.resolve, SHUTDOWN_TIMEOUT_MILLIS);
    await Promise.race([operation.catch((error) => this.#warn(error)), timeout.promise]);
  }

  /** Rate-limited, since during a Redis outage every periodic task fails each second with the same error. */
  #warn(error: unknown): void {
    if (
      this.#abortController.signal.aborted ||
      performance.now() - this.#lastWarningAt < WARNING_INTERVAL_MILLIS
    )
      return;
    this.#lastWarningAt = performance.now();
    this.#log.warn(getErrorMessage(error) || String((error as NodeJS.ErrnoException).code));
  }
}
