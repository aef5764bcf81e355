// The results of `run_once` steps: a leader records them, and a resumed run reuses them.

import type { HostVariables, VariableChanges } from "../../plan/host-variables.ts";
import type { CompletedItem, RunOnceResult } from "../../plan/playbook-plan.ts";
import { getCompletedItems, mergeCompletedItems } from "./completed-items.ts";
import type { HostContext } from "./host-context.ts";
import type { LeaderStep } from "./play-state.ts";

export type RunOnceDecision =
  | { kind: "reuse"; variables: VariableChanges; secrets: string[] }
  | { kind: "stop"; reason: string }
  | { kind: "run"; completedItems: CompletedItem[]; secrets: string[] };

const LIST_PREFIX = "run_once ";

/** Whether `name` is a key of `HostVariables.lists` that holds a `RunOnceResult`. */
export function isRunOnceList(name: string): boolean {
  return name.startsWith(LIST_PREFIX);
}

/** Returns the results that a host recorded as the leader of the batch with the ordinal `batch`. */
export function getRecordedResults({ lists }: HostVariables, batch: number): RunOnceResult[] {
  return Object.entries(lists)
    .filter(([name]) => name.startsWith(`${LIST_PREFIX}${batch} `))
    .flatMap(([, results]) => results as RunOnceResult[]);
}

/** Journals the result of a leader's step. Its variables are copied, since a later step may overwrite them. */
export function recordRunOnceResult(
  host: HostContext,
  { batch, path, state, variableNames }: LeaderStep,
): void {
  const { variables: hostVariables, decryptedSecrets } = host;
  const result: RunOnceResult = {
    path,
    secrets: [...decryptedSecrets],
    ...(state === "done"
      ? { state: "succeeded", variables: selectVariables(hostVariables, variableNames) }
      : { state: "failed", completedItems: getCompletedItems(hostVariables, path) }),
  };
  host.recordChange({ lists: { [`${LIST_PREFIX}${batch} ${path}`]: [result] } });
}

export function selectVariables(
  hostVariables: HostVariables,
  names: LeaderStep["variableNames"],
): VariableChanges {
  const entries = Object.entries(names).map(([kind, namesOfKind]) => {
    const variables = hostVariables[kind as keyof VariableChanges];
    return [kind, Object.fromEntries(namesOfKind.map((name) => [name, variables[name]]))];
  });
  return Object.fromEntries(entries);
}

/** Decides what the earlier runs of a chain of resumes mean for the `run_once` step at `path`. */
export function decideRunOnce({ run, playState, name }: HostContext, path: string): RunOnceDecision {
  const { runOnceHistory = [], repeatableStates = [] } = run.plan;
  const batches = runOnceHistory.filter(
    ({ play, hostNames }) => play === playState.play && (hostNames?.includes(name) ?? true),
  );
  const results = batches.flatMap(({ runId, results }) =>
    results.filter((result) => result.path === path).map((result) => ({ ...result, runId })),
  );
  const succeeded = results.findLast((result) => result.state === "succeeded");
  if (succeeded) return { kind: "reuse", variables: succeeded.variables, secrets: succeeded.secrets };

  // Only the latest attempt counts: it could not have started unless the user had named an earlier one's state.
  const latest = results.at(-1);
  if (latest && latest.state !== "failed" && !repeatableStates.includes(latest.state)) {
    const reason = `a run_once step ended ${latest.state} in run ${latest.runId}, and may have run. To repeat it, resume with --state ${latest.state},cancelled`;
    return { kind: "stop", reason };
  }
  const unfinished = batches.find(({ isUnfinished }) => isUnfinished);
  if (unfinished) {
    const reason = `run ${unfinished.runId} had not finished, and could still start the same run_once step. Resume again when it has finished`;
    return { kind: "stop", reason };
  }
  const unrecorded = batches.find(({ unrecordedBefore = "" }) => path < unrecordedBefore);
  if (unrecorded) {
    const reason = `run ${unrecorded.runId} may have run a run_once step whose result is not stored. Start a new run with --start-at-task`;
    return { kind: "stop", reason };
  }
  return {
    kind: "run",
    completedItems: mergeCompletedItems(
      results.map((result) => (result.state === "succeeded" ? [] : result.completedItems)),
    ),
    secrets: results.flatMap(({ secrets }) => secrets),
  };
}
