// Converts a host's state in a format-1 play to the play state and first journal entry of format 2.
import type { Format1Batch, Format1Plan, Format1Step } from "./format-1-plan.ts";
import type { Json } from "./legacy-names.ts";

/** All converted events count as round 0, and the converted run continues in round 1. */
const ROUND = 0;

export function convertFormat1State(
  plan: Format1Plan,
  index: number,
  old: Json,
): { state: Json; journalEntry: Json } {
  const {
    stage,
    jobs: jobCount,
    started,
    recap,
    background,
    job,
    facts,
    values,
    secrets,
    doing,
    led,
    out,
  } = old;
  const batch = plan.findBatch(stage);
  const state = {
    ...{ name: plan.converted.hosts[index], journal: { length: 1, tag: "format 1" }, round: ROUND },
    ...{ jobCount, started, recap, background, job },
    play: batch?.play ?? plan.converted.plays.length,
    visit: batch && !out ? convertPosition(batch, old) : undefined,
    led: led && convertLeaderStep(plan, old),
    out: out && convertExit(plan, out),
  };
  const path = batch && findStep(batch, stage)?.path;
  const lists = doing?.items && { [`items ${path}`]: doing.items, [`results ${path}`]: doing.results };
  return { state, journalEntry: { follows: "", change: { facts, values, secrets, lists } } };
}

function findStep(batch: Format1Batch, stage: number): Format1Step | undefined {
  return batch.steps[Math.floor((stage - batch.firstStage) / 2)];
}

/** Returns undefined for a host that has not begun its batch. */
function convertPosition(batch: Format1Batch, { stage, doing, led, job, notified }: Json): Json {
  if (stage === batch.firstStage && !doing) return undefined;
  const { task, stack = [], path } = findStep(batch, stage) ?? {};
  const visit = { batch: batch.ordinal, openedIn: ROUND, stack, notified, entered: [], rolesDone: [] };
  // Another host may have begun a `run_once` step, so this one must look for a leader before it can become one.
  if (!doing) return { ...visit, awaiting: task?.runOnce ? { news: "leader" } : undefined };
  const { name, items, turn, attempt, failure, results, reboot } = doing;
  const step = {
    ...{ name, turn, attempt, failure, items: items?.length, fatal: task.fatal },
    leads: led?.stage === stage || undefined,
    notifies: results.length > 0 ? task.notify.filter((topic: string) => !topic.includes("{")) : [],
    call: job && { state: reboot && { own: reboot, secrets: job.action.secrets } },
  };
  return { ...visit, passed: path, step };
}

function convertLeaderStep(plan: Format1Plan, { stage, led, out }: Json): Json {
  const batch = plan.findBatch(led.stage) as Format1Batch;
  const unfinishedState = !out ? "running" : out.outcome.state === "failed" ? "failed" : "abandoned";
  return {
    ...{ batch: batch.ordinal, path: findStep(batch, led.stage)?.path, round: ROUND },
    state: stage > led.stage ? "done" : unfinishedState,
    set: { facts: Object.keys(led.facts), values: Object.keys(led.values) },
  };
}

function convertExit(plan: Format1Plan, { stage, cause, outcome }: Json): Json {
  const batch = plan.findBatch(stage);
  const fatal = batch && cause !== "stopped" && findStep(batch, stage)?.task.fatal;
  return {
    cause,
    outcome,
    fatal,
    round: ROUND,
    batch: batch?.ordinal,
    play: batch?.play ?? plan.converted.plays.length,
  };
}
