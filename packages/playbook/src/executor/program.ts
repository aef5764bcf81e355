import { unmaskOutcome } from "#ansible/modules/python/secrets";
import type { HostVariables } from "../plan/host-variables.ts";
import type { PlaybookPlan } from "../plan/playbook-plan.ts";
import type { HostProgress, JobResult, Program, RunReader, Transition } from "../plan/program.ts";
import { packFloats, unpackFloats } from "../plan/serialization.ts";
import { getPlayIndex } from "../plan/stages.ts";
import { HostContext, type NextState } from "./state/host-context.ts";
import { createJournalEntry } from "./state/journal.ts";
import { Peers } from "./state/peers.ts";
import { createPlayState, type HostPlayState } from "./state/play-state.ts";
import { PlaybookRun } from "./state/playbook-run.ts";
import { getStepPosition } from "./state/traversal.ts";
import { handleBackgroundJobOutcome } from "./steps/background.ts";
import { planOutputRemoval, trackNoLogOutput } from "./steps/no-log-output.ts";
import { StepExecutor } from "./steps/step-executor.ts";
import { advanceBetweenPlays, leavePlay } from "./strategy/between-plays.ts";
import { enterStep } from "./strategy/lockstep.ts";

/** A loop that runs no jobs ends its transition after this many items, so that it is stored and can be cancelled. */
const MAX_REPORTS_PER_TRANSITION = 100;
/** `strategy: free` has no rounds, so the cached state of other hosts expires after this interval. */
const FREE_STRATEGY_REFRESH_MILLIS = 1000;

/** Returns the program that runs a playbook on each host, one transition at a time. */
export function createPlaybookProgram(
  plan: PlaybookPlan,
  reader: RunReader,
  clock = Date.now,
): Program<HostPlayState> {
  const run = new PlaybookRun(plan, reader);
  let peers = new Peers(run, -1);

  async function loadHostContext(progress: HostProgress<HostPlayState>): Promise<HostContext> {
    const { index, name, stage, round = 0 } = progress;
    const playState = progress.playState
      ? unpackFloats(progress.playState)
      : createPlayState(name, getPlayIndex(stage));
    const isFree = run.plan.plays[playState.play]?.strategy === "free";
    // A cancel wakes a host in the middle of a round, so the peer state that it reads must not be cached for other
    // hosts.
    const isStale =
      peers.round !== round || (isFree && performance.now() - peers.readAt > FREE_STRATEGY_REFRESH_MILLIS);
    const currentPeers = isStale || progress.cancelled ? new Peers(run, round) : peers;
    if (!progress.cancelled) peers = currentPeers;
    const [hostVariables] = await run.journals.read([{ index, head: playState.journal }]);
    return new HostContext(run, currentPeers, progress, {
      playState: { ...playState, round },
      variables: hostVariables as HostVariables,
      now: clock(),
    });
  }

  return {
    getCurrentJob: ({ playState }) => playState?.job,
    async advance(progress, maskedResult) {
      const host = await loadHostContext(progress);
      const jobResult = maskedResult && unmaskJobResult(host, maskedResult);
      let next = await host.runAtomically(() => applyJobResult(host, jobResult));
      while (!next) next = await host.runAtomically(() => advanceHost(host));
      const { outputsToRemove, ...planned } = planOutputRemoval(host, next, jobResult);
      return { ...buildTransition(host, planned.next), outputsToRemove };
    },
  };
}

/** Variables get a module's real values, and every later report of the host masks the module's secrets. */
function unmaskJobResult(host: HostContext, jobResult: JobResult): JobResult {
  const { outcome, secrets } = unmaskOutcome(jobResult.outcome);
  for (const secret of secrets) host.decryptedSecrets.add(secret);
  return { ...jobResult, outcome };
}

/** Applies the events since the last transition: the result of a job, and facts that other hosts have delegated. */
function applyJobResult(host: HostContext, jobResult: JobResult | undefined): NextState | undefined {
  const { playState, progress } = host;
  const { job } = playState;
  playState.job = undefined;
  applyDelegatedFacts(host);
  if (job && jobResult) {
    playState.started ||= jobResult.outcome.started === true;
    host.reportedOutput = jobResult.reportedOutput;
    trackNoLogOutput(host, job, jobResult);
  }
  if (!playState.playProgress?.step)
    return job && jobResult && handleBackgroundJobOutcome(host, job, jobResult.outcome);
  const position = getStepPosition(host);
  // Only an explicit task that started on the host counts for the canary rule.
  if (jobResult?.outcome.started && jobResult.outcome.state !== "skipped" && !position.task.implicit)
    host.requests.tested = true;
  const step = new StepExecutor(host, position);
  if (progress.evaluationError)
    return step.failWithoutEvaluation(progress.evaluationError, job && jobResult && { job, ...jobResult });
  return job && jobResult && step.handleJobResult({ job, ...jobResult });
}

/** Performs the host's next operation. Returns undefined until the host needs a job, must wait, or has finished. */
function advanceHost(host: HostContext): NextState | undefined {
  const { playProgress } = host.playState;
  if (!playProgress) return advanceBetweenPlays(host);
  if (playProgress.stack.length === 0) return leavePlay(host);
  if (!playProgress.step) return enterStep(host);
  const step = new StepExecutor(host, getStepPosition(host));
  return host.steps.length < MAX_REPORTS_PER_TRANSITION ? step.runAttempt() : step.yieldStep();
}

function applyDelegatedFacts(host: HostContext): void {
  for (const [sourceHost, changes] of host.peers.getDelegatedFacts(host.name) ?? []) {
    for (const change of changes.slice(host.variables.appliedChangeCounts[sourceHost] ?? 0)) {
      if (change.kind !== "facts") continue;
      const { facts, included, values } = change;
      host.recordChange({ facts, included, values, appliedChangeCounts: { [sourceHost]: changes.length } });
    }
  }
}

function buildTransition(host: HostContext, next: NextState): Transition<HostPlayState> {
  const secrets = [...host.decryptedSecrets.difference(new Set(host.variables.secrets))];
  if (secrets.length > 0) host.recordChange({ secrets });

  const { playState, change, steps, requests } = host;
  let journal: Transition<HostPlayState>["journal"];
  if (Object.keys(change).length > 0) {
    const { head, entry } = createJournalEntry(playState.journal, change);
    journal = { number: playState.journal.length, entry };
    playState.journal = head;
    host.run.journals.cacheEntry(host.progress.index, head, host.variables, entry);
  }
  return { ...requests, playState: packFloats(playState), journal, steps, recap: playState.recap, next };
}
