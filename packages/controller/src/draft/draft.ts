import type { Action } from "#ansible/modules/model/action";
import { HostwaveError, UsageError } from "#core/errors";
import { DEFAULT_CONNECT_RETRIES, type JobReference, type Policy, type RunSettings } from "#core/model/plan";
import type { Provenance } from "#core/model/run";
import type { Sealer } from "#core/secrets/seal";
import type { Plan } from "#playbook/plan/run-plan";
import type { NewPayload } from "#store/files/payloads";
import type { NewHost, NewHosts } from "#store/runs/submission";
import type { RunMetadata } from "#store/schema/records";
import type { RolloutOptions } from "../api/options.ts";
import { resolveHostCount } from "./batches.ts";

const MIB = 2 ** 20;
const MAX_HOSTS = 1_000_000;
export const MAX_HOSTS_UNCONFIRMED = 100;
const DEFAULT_POLL_SECONDS = 15;

/** A run that has been checked, and needs only to be stored. */
export interface RunDraft {
  /** Set to store the run under this id, unless it exists. By default it gets a new one. */
  id?: string;
  provenance?: Provenance;
  /** As in `NewRun`. */
  knownRetries?: string[];
  metadata: Omit<RunMetadata, "startedBy">;
  plan: Plan;
  settings: RunSettings;
  policy: Policy;
  savedJob?: JobReference;
  /** A run that its job's schedule starts needs no approval. */
  isScheduled?: boolean;
  hosts: NewHosts<NewHost<Action>>;
  payloads: NewPayload[];
  /** Whether a limit or batching prevents all hosts from starting concurrently. */
  hasConcurrencyLimit: boolean;
  /** Whether it contains a password or a vault value, which must be stored encrypted. */
  containsSecrets: boolean;
}

export function checkHostCount(count: number, target: string): void {
  if (count === 0) {
    throw new HostwaveError(
      "no_hosts",
      `no host matches ${JSON.stringify(target)}. "hostwave hosts all" lists the inventory.`,
    );
  }
  if (count > MAX_HOSTS) {
    throw new UsageError(
      `${count} hosts are over the limit of ${MAX_HOSTS} for one run. Split them with --limit.`,
    );
  }
}

export function checkEncryptionAvailable({ containsSecrets }: RunDraft, sealer: Sealer): void {
  if (!containsSecrets || sealer.hasSecret) return;
  throw new HostwaveError(
    "secret_needed",
    "a password or a vault value would be stored in Redis unencrypted. Set the same HOSTWAVE_SECRET here and on the workers.",
  );
}

export function hasBatchPer({ batchPer = {} }: RolloutOptions): boolean {
  return Object.keys(batchPer).length > 0;
}

/** Builds the settings and policy of a run on `total` hosts. `batched` is true if there is more than one batch. */
export function buildRollout(
  options: RolloutOptions,
  { total, batched }: { total: number; batched: boolean },
): Pick<RunDraft, "settings" | "policy" | "hasConcurrencyLimit"> {
  const { forks, maxRunning, maxRunningPer = {}, maxFail, batchPause, notify } = options;
  const { startWithin = 6 * 3600, keep = 7 * 86_400 } = options;
  const launchesOnly = options.pollInterval === 0;
  const hasConcurrencyLimit =
    batched ||
    hasBatchPer(options) ||
    forks !== undefined ||
    maxRunning !== undefined ||
    Object.keys(maxRunningPer).length > 0;
  if (maxFail !== undefined && !hasConcurrencyLimit && !options.batches) {
    throw new UsageError(
      `--max-fail ${maxFail} has no effect because all ${total} hosts start concurrently. Add --batches or --max-running.`,
    );
  }
  const limits = [
    launchesOnly ? undefined : forks,
    maxRunning && resolveHostCount(maxRunning, total, 1),
  ].filter(Boolean) as number[];

  return {
    hasConcurrencyLimit,
    settings: {
      pollInterval: options.pollInterval || DEFAULT_POLL_SECONDS,
      isPollIntervalExact: Boolean(options.pollInterval),
      connectRetries: options.connectRetries ?? DEFAULT_CONNECT_RETRIES,
      grace: options.grace ?? 600,
      maxOutput: options.maxOutput ?? MIB,
      keep,
      notify,
      notifyOn: options.notifyOn,
    },
    policy: {
      maxRunning: limits.length > 0 ? Math.min(...limits) : undefined,
      maxLaunching: launchesOnly ? forks : undefined,
      maxFail: maxFail === undefined ? undefined : resolveHostCount(maxFail, total, 0),
      lock: options.lock,
      batchPause: batchPause ? Math.round(batchPause * 1000) : undefined,
      startWithin: Math.round(startWithin * 1000),
      keep: Math.round(keep * 1000),
      outputBudget: options.outputBudget ?? 256 * MIB,
      notify: notify === undefined ? undefined : true,
    },
  };
}
