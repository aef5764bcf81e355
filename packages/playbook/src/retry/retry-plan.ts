// Builds the plan that retries some of a run's hosts, from the start or from each host's resume point.

import type { Variables } from "#jinja/values/variables";
import { getCompletedItems, isLoopList } from "../executor/state/completed-items.ts";
import { createJournalEntry, EMPTY_JOURNAL, JournalReader } from "../executor/state/journal.ts";
import { createPlayState, type HostPlayState, type ResumePoint } from "../executor/state/play-state.ts";
import { formatPath } from "../executor/state/position.ts";
import { isRunOnceList } from "../executor/state/run-once.ts";
import { EMPTY_HOST_VARIABLES, type HostVariables } from "../plan/host-variables.ts";
import type { PlaybookPlan, RunOnceBatch } from "../plan/playbook-plan.ts";
import type { RunReader } from "../plan/program.ts";
import { packFloats, packSecrets, unpackFloats } from "../plan/serialization.ts";
import { type NextStage, Stages } from "../plan/stages.ts";

export interface RetryRequest {
  /** The names of all of the run's hosts, by index. */
  names: string[];
  retriedIndexes: number[];
  resume: boolean;
  extraVars: Variables;
  /** For a resume, as the fields of `PlaybookPlan`. */
  runOnceHistory?: RunOnceBatch[];
  repeatableStates?: string[];
}

export interface RetriedHost {
  stage: number;
  rank?: number;
  playState?: unknown;
  journal?: unknown[];
}

/** Both `stored` and the returned plan are in stored form, with their secrets packed. */
export async function buildPlaybookRetry(
  stored: PlaybookPlan,
  reader: Pick<RunReader, "readPlayStates" | "readJournalEntries">,
  { names, retriedIndexes, resume, extraVars, runOnceHistory = [], repeatableStates }: RetryRequest,
): Promise<{ plan: PlaybookPlan; hosts: RetriedHost[] }> {
  const newIndexes = new Map(retriedIndexes.map((index, newIndex) => [index, newIndex]));

  const indexesToRead =
    stored.settings.sharesChanges || (resume && stored.settings.readsOtherHosts)
      ? [...names.keys()]
      : resume
        ? retriedIndexes
        : [];
  const playStates = ((await reader.readPlayStates(indexesToRead)) as (HostPlayState | undefined)[]).map(
    (it) => unpackFloats(it ?? undefined),
  );
  const journals = await new JournalReader(reader).read(
    indexesToRead.map((index, offset) => ({ index, head: playStates[offset]?.journal ?? EMPTY_JOURNAL })),
  );
  const states = new Map(
    indexesToRead.map((index, offset) => [
      index,
      { playState: playStates[offset], hostVariables: journals[offset] as HostVariables },
    ]),
  );

  // The variables of excluded hosts, and the hosts and groups that they added, remain visible in the retry.
  const excludedHosts = [...states].filter(([index]) => !newIndexes.has(index));
  const excludedVariables = excludedHosts.map(([index, { hostVariables }]) => [
    names[index],
    { ...(resume ? hostVariables : EMPTY_HOST_VARIABLES), shared: hostVariables.shared, lists: {} },
  ]);
  const plan: PlaybookPlan = {
    ...stored,
    hosts: retriedIndexes.map((index) => names[index] as string),
    plays: stored.plays.map((play) => ({
      ...play,
      hosts: play.hosts.flatMap((index) => newIndexes.get(index) ?? []),
    })),
    extraVars: { ...stored.extraVars, ...packSecrets(extraVars) },
    excludedHostVariables: {
      ...stored.excludedHostVariables,
      ...packSecrets(Object.fromEntries(excludedVariables)),
    },
    settings: { ...stored.settings, hasSequentialJids: undefined },
    isResume: resume,
    runOnceHistory,
    repeatableStates,
  };

  const stages = new Stages(plan);
  const hosts = retriedIndexes.map((index, newIndex): RetriedHost => {
    const { playState, hostVariables } = (resume && states.get(index)) || {};
    if (!playState || !hostVariables) return toQueuePosition(stages.getNextStage(newIndex, 0));
    const resumeAt = getResumePoint(playState);
    const lists = getResumedLists(stored, hostVariables, resumeAt);
    const { head, entry } = createJournalEntry(EMPTY_JOURNAL, { ...hostVariables, lists });
    const next = resumeAt.playProgress
      ? stages.getBatchingStage(newIndex, resumeAt.play)
      : stages.getNextStage(newIndex, resumeAt.play);
    const initialState: HostPlayState = {
      ...createPlayState(playState.name, next.play),
      journal: head,
      hasSharedChanges: playState.hasSharedChanges,
      resumeAt,
    };
    return { ...toQueuePosition(next), playState: packFloats(initialState), journal: [entry] };
  });
  return { plan, hosts };
}

/** Returns the lists that a resumed host starts with: its includes, and the completed items of its step. */
function getResumedLists(
  plan: PlaybookPlan,
  hostVariables: HostVariables,
  { playProgress }: ResumePoint,
): HostVariables["lists"] {
  const includes = Object.entries(hostVariables.lists).filter(
    ([name]) => !isLoopList(name) && !isRunOnceList(name),
  );
  if (!playProgress) return Object.fromEntries(includes);
  const path = formatPath(playProgress.stack);
  const completed = getCompletedItems(
    hostVariables,
    path,
    plan.runOnceHistory ? [] : hostVariables.lists.resumed,
  );
  return { ...Object.fromEntries(includes), [`completed ${path}`]: completed };
}

/** A host that was given up during a job has no `resumeAt`, and resumes at that job's step. */
export function getResumePoint({ resumeAt, play, playProgress }: HostPlayState): ResumePoint {
  if (resumeAt || !playProgress) return resumeAt ?? { play };
  const { stack, notified, enteredRoles, completedRoles } = playProgress;
  // The step has succeeded here, and the host was waiting for its result on the others.
  if (playProgress.awaiting?.event === "fatal")
    return {
      play,
      playProgress: { stack: playProgress.awaiting.nextStack, notified, enteredRoles, completedRoles },
    };
  const top = stack.at(-1);
  return {
    play,
    playProgress: {
      stack,
      enteredRoles,
      completedRoles,
      notified: top?.kind === "handlers" ? [...notified, top.index] : notified,
    },
  };
}

function toQueuePosition({ stage, rank }: NextStage): RetriedHost {
  return { stage, rank };
}
