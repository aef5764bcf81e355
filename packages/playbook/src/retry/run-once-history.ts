// Reads the `run_once` results of a stored run, for a run that resumes it.
import { type HostState, isFinal } from "#core/model/outcome";
import { getCompletedItems } from "../executor/state/completed-items.ts";
import { JournalReader } from "../executor/state/journal.ts";
import type { HostPlayState, LeaderStep } from "../executor/state/play-state.ts";
import { END_OF_BATCH, formatPath, getPathAfter } from "../executor/state/position.ts";
import { getRecordedResults } from "../executor/state/run-once.ts";
import type { HostVariables } from "../plan/host-variables.ts";
import type { PlaybookPlan, RunOnceBatch, RunOnceResult } from "../plan/playbook-plan.ts";
import type { RunReader } from "../plan/program.ts";
import { unpackFloats } from "../plan/serialization.ts";
import { getPlayIndex } from "../plan/stages.ts";
import { getResumePoint } from "./retry-plan.ts";

export interface RunOnceSource {
  runId: string;
  createdAt: number;
  plan: PlaybookPlan;
  /** By index. Read before the play states, so that a host which ends in between counts as unfinished. */
  hosts: { name: string; state: HostState }[];
  reader: Pick<RunReader, "readPlayStates" | "readJournalEntries" | "readBatch">;
  /** Whether each batch of the play with that index has its own `run_once` results. */
  isBatched(play: number): boolean;
}

interface BatchMember {
  name: string;
  state: HostState;
  playState?: HostPlayState;
  /** Read only for a host that has been the leader of a step. */
  hostVariables?: HostVariables;
}

export function hasRunOnceTasks({ nodes }: PlaybookPlan): boolean {
  return nodes.some(
    (node) =>
      node.keywords.runOnce ||
      (node.kind === "task" && node.call.kind === "include" && node.call.apply.runOnce),
  );
}

/** Returns the batches of `source` whose results apply to any host in `hostNames`. */
export async function readRunOnceHistory(
  source: RunOnceSource,
  hostNames: Set<string>,
): Promise<RunOnceBatch[]> {
  const { runId, createdAt, plan, reader, isBatched } = source;
  const members = await readMembers(source);
  const isRecorded = plan.runOnceHistory !== undefined;
  const history: RunOnceBatch[] = plan.plays.map((_, play) => ({
    runId,
    createdAt,
    play,
    results: [],
    isUnfinished: !isBatched(play) && members.some((member) => canContinuePlay(member, play)),
  }));
  for (let ordinal = 0; ; ordinal++) {
    const batch = await reader.readBatch(ordinal);
    if (!batch) break;
    const play = getPlayIndex(batch.stage);
    const inBatch = batch.hosts.flatMap((index) => members[index] ?? []);
    history.push({
      runId,
      createdAt,
      play,
      hostNames: isBatched(play)
        ? inBatch.map(({ name }) => name).filter((name) => hostNames.has(name))
        : undefined,
      results: inBatch
        .flatMap((member) => getLeaderResults(member, ordinal, isRecorded))
        .sort((left, right) => Number(left.state !== "failed") - Number(right.state !== "failed")),
      isUnfinished: inBatch.some((member) => canContinuePlay(member, play)),
      unrecordedBefore: isRecorded ? undefined : getFurthestPath(inBatch, play, ordinal),
    });
  }
  return history.filter(
    (batch) =>
      batch.hostNames?.length !== 0 &&
      (batch.results.length > 0 || batch.isUnfinished || batch.unrecordedBefore),
  );
}

async function readMembers({ hosts, reader }: RunOnceSource): Promise<BatchMember[]> {
  const playStates = (await reader.readPlayStates([...hosts.keys()])) as (HostPlayState | undefined)[];
  const leaders = playStates.flatMap((playState, index) =>
    playState?.leaderStep ? [{ index, head: playState.journal }] : [],
  );
  const journals = await new JournalReader(reader).read(leaders);
  const variablesByIndex = new Map(leaders.map(({ index }, offset) => [index, journals[offset]]));
  return hosts.map(({ name, state }, index) => ({
    name,
    state,
    playState: unpackFloats(playStates[index] ?? undefined),
    hostVariables: variablesByIndex.get(index),
  }));
}

function canContinuePlay({ state, playState }: BatchMember, play: number): boolean {
  return !isFinal(state) && (playState?.play ?? 0) <= play;
}

/** The journal has no result for a step that was given up, nor the state in which an abandoned one left its host. */
function getLeaderResults(
  { state, playState, hostVariables }: BatchMember,
  batch: number,
  isRecorded: boolean,
): RunOnceResult[] {
  if (!playState?.leaderStep || !hostVariables) return [];
  const { leaderStep } = playState;
  const recorded = getRecordedResults(hostVariables, batch);
  const isInterrupted = leaderStep.state === "running" || leaderStep.state === "abandoned";
  if (leaderStep.batch !== batch || leaderStep.meta || (isRecorded && !isInterrupted)) return recorded;

  const common = { path: leaderStep.path, secrets: hostVariables.secrets };
  if (leaderStep.state === "done") {
    return canSkipUnrecorded(leaderStep)
      ? [...recorded, { ...common, state: "succeeded", variables: {} }]
      : recorded;
  }
  return [
    ...recorded.filter(({ path }) => path !== leaderStep.path),
    {
      ...common,
      state: isInterrupted && (state === "lost" || state === "unknown") ? state : "failed",
      completedItems: getCompletedItems(
        hostVariables,
        leaderStep.path,
        isRecorded ? [] : hostVariables.lists.resumed,
      ),
    },
  ];
}

/** The variables of a step that was not recorded may have been overwritten since. */
function canSkipUnrecorded({ variableNames }: LeaderStep): boolean {
  return Object.keys(variableNames).length === 0;
}

/** Returns a path that sorts after every step that a member of the batch has finished. */
function getFurthestPath(members: BatchMember[], play: number, batch: number): string | undefined {
  const paths = members.flatMap(({ playState }) => {
    if (!playState) return [];
    const resumePoint = getResumePoint(playState);
    if (resumePoint.play > play) return END_OF_BATCH;
    const { leaderStep } = playState;
    const leaderPath =
      leaderStep?.batch === batch
        ? leaderStep.state === "done"
          ? getPathAfter(leaderStep.path)
          : leaderStep.path
        : "";
    return [formatPath(resumePoint.playProgress?.stack ?? []), leaderPath];
  });
  return paths.sort().at(-1);
}
