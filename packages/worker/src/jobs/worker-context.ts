import type { Logger } from "pino";
import type { Store } from "#store/store";
import type { SecretCheck } from "../maintenance/secret-check.ts";
import type { HostPool } from "../remote/pool.ts";
import type { AwakeClock } from "./awake-clock.ts";
import type { RunCache } from "./run-cache.ts";
import type { UntrackedJob } from "./untracked-job.ts";

/** The state and services that all hosts of one worker share. */
export interface WorkerContext {
  worker: string;
  store: Store;
  /** Distinguishes this store's jobs on a host from those of other stores. */
  storeId: string;
  runs: RunCache;
  secretCheck: SecretCheck;
  pool: HostPool;
  clock: AwakeClock;
  log: Logger;
  /** As of the latest heartbeat. */
  fleetLoad: { activeHostCount: number };
  /** Aborts when the worker stops. */
  signal: AbortSignal;
  onLaunch(): void;
  /** Called when a job's files are missing from its host, although it may still be running. */
  onUntracked(job: UntrackedJob): void;
}
