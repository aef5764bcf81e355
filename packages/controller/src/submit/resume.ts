// Reads the progress of the other runs in a tree of resumes, so that a new resume repeats none of their steps.

import { HostwaveError } from "#core/errors";
import { END_OF_BATCH } from "#playbook/executor/state/position";
import type { PlaybookPlan, RunOnceBatch } from "#playbook/plan/playbook-plan";
import { packSecrets } from "#playbook/plan/serialization";
import { hasRunOnceTasks, readRunOnceHistory } from "#playbook/retry/run-once-history";
import { createRunNotFoundError } from "#store/redis/errors";
import type { StoredRun } from "#store/runs/stored-run";
import type { IndexedHost } from "#store/schema/records";
import type { Store } from "#store/store";
import { computeBatchSizes } from "../draft/batches.ts";
import { ignoreExpiredRun } from "../run/list.ts";

interface RunNode {
  reader: StoredRun;
  createdAt: number;
  plan: PlaybookPlan;
  hosts: IndexedHost[];
  /** The run that this one resumes. */
  parentId?: string;
  retryIds: string[];
  isRejected: boolean;
}

export interface ResumeState {
  /** The selected hosts, without those that a later run has taken over. */
  hosts: IndexedHost[];
  runOnceHistory: RunOnceBatch[];
}

export async function readResumeState(
  store: Store,
  runId: string,
  selected: IndexedHost[],
): Promise<ResumeState> {
  const nodes = new Map<string, Promise<RunNode | undefined>>();
  const getNode = (id: string): Promise<RunNode | undefined> =>
    nodes.getOrInsertComputed(id, () => readNode(store.getRun(id)).catch(ignoreExpiredRun));

  async function getSubtree(id: string, isIncluded: (node: RunNode) => boolean): Promise<RunNode[]> {
    const node = await getNode(id);
    if (!node || !isIncluded(node)) return [];
    const subtrees = await Promise.all(node.retryIds.map((retryId) => getSubtree(retryId, isIncluded)));
    return [node, ...subtrees.flat()];
  }

  const [resumed, ...retries] = await getSubtree(runId, () => true);
  if (!resumed) throw createRunNotFoundError(runId);
  // `draftRetry` rejects a resume of any other kind of run.
  if (resumed.plan.kind !== "playbook") return { hosts: selected, runOnceHistory: [] };
  const hosts = excludeRetriedHosts(runId, selected, retries);
  if (!hasRunOnceTasks(resumed.plan)) return { hosts, runOnceHistory: [] };

  let root = resumed;
  for (
    let node: RunNode | undefined = resumed;
    node;
    node = node.parentId ? await getNode(node.parentId) : undefined
  )
    root = node;
  const tree = await getSubtree(root.reader.id, (node) => node === root || node.parentId !== undefined);
  const hostNames = new Set(hosts.map(({ name }) => name));
  const current = await Promise.all(tree.map((node) => readNodeHistory(node, hostNames)));
  // A run that has expired is known only from the copy in the plan. It can start nothing more.
  const expired = (resumed.plan.runOnceHistory ?? [])
    .filter((batch) => !tree.some(({ reader }) => reader.id === batch.runId))
    .map((batch) =>
      batch.isUnfinished ? { ...batch, isUnfinished: false, unrecordedBefore: END_OF_BATCH } : batch,
    );
  const runOnceHistory = [...expired, ...packSecrets(current.flat())];
  return { hosts, runOnceHistory: runOnceHistory.sort((left, right) => left.createdAt - right.createdAt) };
}

async function readNode(reader: StoredRun): Promise<RunNode> {
  const [{ metadata, progress, retries = [] }, { plan }, pages] = await Promise.all([
    reader.read(),
    reader.readSpec<PlaybookPlan>(),
    Array.fromAsync(reader.readHostPages()),
  ]);
  return {
    reader,
    createdAt: progress.createdAt,
    plan,
    hosts: pages.flat(),
    // A retry without `isResume` is from an earlier release, and may have been a resume.
    parentId: plan.isResume === false ? undefined : metadata.retryOf,
    retryIds: retries,
    isRejected: progress.decision?.approved === false,
  };
}

/** A host that is in one of `retries` may have moved on from where `runId` left it. */
function excludeRetriedHosts(runId: string, selected: IndexedHost[], retries: RunNode[]): IndexedHost[] {
  const latestRunIds = new Map(
    retries
      .filter(({ isRejected }) => !isRejected)
      .flatMap(({ reader, hosts }) => hosts.map(({ name }) => [name, reader.id] as const)),
  );
  const hosts = selected.filter(({ name }) => !latestRunIds.has(name));
  if (hosts.length > 0) return hosts;
  const laterRuns = [...new Set(selected.map(({ name }) => latestRunIds.get(name)))].join(" and ");
  throw new HostwaveError(
    "no_hosts",
    `every selected host of run ${runId} has been retried since, in ${laterRuns}. Resume from there, so that no finished step starts again.`,
  );
}

function readNodeHistory(
  { reader, createdAt, plan, hosts }: RunNode,
  hostNames: Set<string>,
): Promise<RunOnceBatch[]> {
  const hasBatchLimits = hosts.some(({ batchLimitKeys }) => batchLimitKeys?.length);
  const batched = plan.plays.map(({ batches, hosts: { length } }) => {
    // A resume has only some of the hosts, and `lateHosts` may add more, so their number says nothing.
    const fitsOneBatch =
      !plan.isResume && !plan.settings.lateHosts && computeBatchSizes(batches, length).length <= 1;
    return hasBatchLimits || (batches !== undefined && !fitsOneBatch);
  });
  const isBatched = (play: number): boolean => batched[play] ?? false;
  return readRunOnceHistory({ runId: reader.id, createdAt, plan, hosts, reader, isBatched }, hostNames);
}
