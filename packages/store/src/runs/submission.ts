import { HostwaveError } from "#core/errors";
import type { Policy, RunSpec, Target } from "#core/model/plan";
import { DEFAULT_ZONE, type Provenance } from "#core/model/run";
import type { Backend } from "../backend/backend.ts";
import type { NewPayload } from "../files/payloads.ts";
import { FORMAT, getSortScore, type HostRecord, type RunMetadata } from "../schema/records.ts";
import { RunStaging } from "../staging/run-staging.ts";
import { WorkerRegistry } from "../workers/worker-registry.ts";
import { HISTORY_FORMAT, type RunHistoryRecord } from "./history.ts";
import { computeWindowIntervals } from "./window-intervals.ts";

const HOSTS_PER_WRITE = 500;

export interface NewHost<Action = unknown>
  extends Pick<HostRecord, "limitKeys" | "batchLimitKeys" | "windowIndex"> {
  target: Target<Action>;
  zone: string;
  /** All hosts of a lower stage end or leave it before a higher stage opens. The default is 0. */
  stage?: number;
  /** Its order within the stage, below 2 ** 21. The default is its index. */
  rank?: number;
  /** Its initial state, if it resumes an earlier run. Journal entries are numbered from 0. */
  playState?: unknown;
  journal?: unknown[];
}

/** A run's hosts, in index order. They need not all be in memory at once. */
export type NewHosts<Host = NewHost> = Iterable<Host> & { readonly length: number };

export interface NewRun {
  id: string;
  /** The id under which its keys are staged. Two processes that store the same run must use different ones. */
  stagingId?: string;
  provenance?: Provenance;
  metadata: RunMetadata;
  /** The operator whose `last` run it becomes. */
  operator: string;
  policy: Policy;
  spec: Omit<RunSpec, "payloads" | "sharedFiles">;
  hosts: NewHosts;
  payloads: NewPayload[];
  idempotencyKey?: string;
  /** For a resume: the retries of `metadata.retryOf` that it took into account. Any other one is a conflict. */
  knownRetries?: string[];
}

/** Stores a run atomically and returns its id, or the id of the earlier run that has its `idempotencyKey`. */
export async function storeRun(backend: Backend, run: NewRun): Promise<string> {
  await new WorkerRegistry(backend).checkVersions();
  // The first launches need BullMQ, which can load meanwhile.
  void backend.loadQueues().catch(() => {});
  const staging = new RunStaging(backend, run.stagingId ?? run.id);
  let isCommitSent = false;
  try {
    const payloads = Object.fromEntries(run.payloads.map(({ id, size }) => [id, size]));
    const spec: RunSpec = { ...run.spec, payloads, sharedFiles: await staging.addPayloads(run.payloads) };
    const zones = await stageHosts(backend, staging, run);
    const request = { ...(await buildCommitRequest(backend, run)), zones, staged: await staging.complete() };
    isCommitSent = true;
    const reply = await backend.transition<{ run?: string; isConflict?: true }>(
      "run/commit",
      request,
      backend.codec.spec.encrypt(spec, run.id),
    );
    if (reply?.isConflict) {
      throw new HostwaveError(
        "retry_conflict",
        `run ${run.metadata.retryOf} was retried by another command meanwhile. Nothing was started; check that retry, and resume again.`,
      );
    }
    if (!reply?.run) {
      throw new HostwaveError(
        "submit_interrupted",
        "Redis lost part of the run while it was being stored. Nothing was started; try again.",
      );
    }
    await backend.connection.waitForReplication();
    return reply.run;
  } catch (error) {
    if (
      isCommitSent &&
      error instanceof HostwaveError &&
      /^redis_(unavailable|unreplicated)$/.test(error.code)
    ) {
      throw new HostwaveError(
        error.code,
        `${error.message} The run may have been stored all the same: check "hostwave status ${run.id}" before you start it again.`,
      );
    }
    staging.discard();
    throw error;
  }
}

/** Returns the zones of the hosts. */
async function stageHosts(
  { codec }: Backend,
  staging: RunStaging,
  { id, hosts, policy }: NewRun,
): Promise<string[]> {
  const zones = new Set<string>();
  let index = 0;
  for (const {
    target,
    zone,
    stage,
    rank,
    limitKeys,
    batchLimitKeys,
    windowIndex,
    playState,
    journal = [],
  } of hosts) {
    const record: HostRecord = {
      ...{ name: target.name, state: "waiting", rank, limitKeys, batchLimitKeys, windowIndex },
      zone: zone === DEFAULT_ZONE ? undefined : zone,
      stage: stage || undefined,
    };
    zones.add(zone);
    staging.add("hosts", index, JSON.stringify(record));
    staging.add("names", target.name, index);
    staging.add("targets", index, codec.target.encrypt(target, id, index));
    staging.add(policy.stages ? "unbatched" : `pending:${zone}`, getSortScore(record, index), index);
    if (playState !== undefined)
      staging.add("play-states", index, codec.playState.encrypt(playState, id, index));
    for (const [number, entry] of journal.entries()) {
      if (entry !== undefined)
        staging.add("journal", `${index}.${number}`, codec.journalEntry.encrypt(entry, id, index, number));
    }
    if (++index % HOSTS_PER_WRITE === 0) await staging.flush();
  }
  return [...zones];
}

async function buildCommitRequest(backend: Backend, run: NewRun): Promise<object> {
  const { id, metadata, policy, provenance, operator, idempotencyKey } = run;
  const storedMetadata = {
    ...metadata,
    task: metadata.task && backend.codec.task.encrypt(metadata.task, id),
  };
  const description: RunHistoryRecord = { v: HISTORY_FORMAT, about: storedMetadata, provenance };
  return {
    ...{ v: FORMAT, id, operator, policy, idempotencyKey },
    metadata: JSON.stringify(storedMetadata),
    description: JSON.stringify(description),
    job: metadata.job,
    check: metadata.check,
    retryOf: metadata.retryOf,
    knownRetries: run.knownRetries?.join(" "),
    by: metadata.startedBy.user,
    total: run.hosts.length,
    windowIntervals:
      policy.timing && (await computeWindowIntervals(backend, metadata.windows, policy.timing)),
    needsApproval: run.spec.settings.approvalRequestedBy === undefined ? undefined : true,
  };
}
