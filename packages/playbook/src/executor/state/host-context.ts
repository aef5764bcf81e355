import type { TemplateEnvironment } from "#ansible/templating/settings";
import type { ModuleResult, Outcome } from "#core/model/outcome";
import type { StepResult } from "#core/model/run";
import { ExternalCalls } from "#jinja/environment/external-calls";
import { evaluateWhenReady } from "#jinja/environment/pending";
import {
  applyChange,
  type HostVariables,
  type JournalChange,
  mergeChanges,
  type SharedChange,
  type VariableChanges,
} from "../../plan/host-variables.ts";
import type { Play } from "../../plan/playbook-plan.ts";
import type { HostProgress, Transition } from "../../plan/program.ts";
import type { PlayInventory } from "./inventory.ts";
import type { Peers } from "./peers.ts";
import type { HostExit, HostPlayState, PlayProgress } from "./play-state.ts";
import type { PlaybookRun } from "./playbook-run.ts";
import { getPendingFailure } from "./stack.ts";

export type NextState = Transition<HostPlayState>["next"];

/** The changes to the run that a transition requests, in addition to advancing the host. */
type RunRequests = Pick<Transition<HostPlayState>, "current" | "failed" | "tested" | "pauseRun" | "addHosts">;

/** The working state of one host during one transition. Changes take effect only when the transition is stored. */
export class HostContext {
  readonly run: PlaybookRun;
  readonly peers: Peers;
  readonly progress: HostProgress<HostPlayState>;
  /** The plaintext of the vault values that the host has decrypted. */
  readonly decryptedSecrets: Set<string>;
  /** Caches lookup results, so that re-evaluating after `Pending` repeats no side effect. */
  readonly external: ExternalCalls;
  readonly environment: TemplateEnvironment;
  /** Milliseconds since the epoch. */
  readonly now: number;
  /** A mutable copy of the stored play state. */
  playState: HostPlayState;
  variables: HostVariables;
  /** The changes made in this transition, which become one journal entry. */
  change: JournalChange = {};
  /** The step results that this transition reports. */
  steps: StepResult[] = [];
  requests: RunRequests = {};
  /**
   * A transition evaluates the templates of at most one step, so that a non-terminating template identifies its
   * step.
   */
  hasEvaluated = false;
  /** `JobResult.reportedOutput` of the job that ended before this transition. */
  reportedOutput: ModuleResult | undefined;

  constructor(
    run: PlaybookRun,
    peers: Peers,
    progress: HostProgress<HostPlayState>,
    state: { playState: HostPlayState; variables: HostVariables; now: number },
  ) {
    this.run = run;
    this.peers = peers;
    this.progress = progress;
    this.playState = state.playState;
    this.variables = state.variables;
    this.now = state.now;
    const { allowLocal, shareValue } = run.reader;
    this.external = new ExternalCalls({ allowLocal, shareValue });
    this.environment = {
      files: run.createFileSource(),
      env: run.plan.env,
      settings: run.plan.settings.templates,
      external: this.external,
    };
    this.decryptedSecrets = new Set(state.variables.secrets);
  }

  get name(): string {
    return this.progress.name;
  }

  get play(): Play {
    return this.run.plan.plays[this.playState.play] as Play;
  }

  /** Only for code that runs while the host is in a play. */
  get playProgress(): PlayProgress {
    return this.playState.playProgress as PlayProgress;
  }

  /** Whether it waits for the other hosts of its batch before each step. */
  get isLockstep(): boolean {
    return this.play.strategy === "linear" && (this.progress.batchSize ?? 1) > 1;
  }

  /** In lockstep, a host's own inventory changes become visible at the next step, as they do for the other hosts. */
  get inventory(): PlayInventory {
    const localChanges = this.isLockstep
      ? undefined
      : ([this.name, this.variables.shared] as [string, SharedChange[]]);
    return this.peers.getInventory(this.play.inventory, localChanges);
  }

  recordChange(change: JournalChange): void {
    this.variables = applyChange(this.variables, change);
    this.change = mergeChanges(this.change, change);
  }

  /** If the host runs its step on behalf of its batch, the others will copy these variables. */
  setVariables(change: VariableChanges): void {
    this.recordChange(change);
    const { leaderStep, playProgress } = this.playState;
    if (!leaderStep || !playProgress?.step?.isLeader) return;
    for (const [kind, variables] of Object.entries(change) as [keyof VariableChanges, object][]) {
      leaderStep.variableNames = {
        ...leaderStep.variableNames,
        [kind]: [...new Set([...(leaderStep.variableNames[kind] ?? []), ...Object.keys(variables)])],
      };
    }
  }

  shareChange(change: SharedChange): void {
    this.recordChange({ shared: [change] });
    this.playState.hasSharedChanges = true;
  }

  /**
   * Runs `operation`. If it throws `Pending`, restores the host's state and runs it again once the data has
   * loaded.
   */
  runAtomically<Result>(operation: () => Result): Promise<Result> {
    const { variables, change, hasEvaluated } = this;
    const [playState, requests, steps] = [this.playState, this.requests, this.steps.length];
    return evaluateWhenReady(() => {
      Object.assign(this, {
        playState: clonePlayState(playState),
        requests: { ...requests },
        variables,
        change,
        hasEvaluated,
      });
      this.steps.length = steps;
      return operation();
    });
  }

  /** Records the position from which `retry --resume` continues, unless an earlier failure has recorded one. */
  markResumePoint(): void {
    const { play, playProgress } = this.playState;
    const { stack, notified, enteredRoles, completedRoles } = playProgress ?? ({} as PlayProgress);
    this.playState.resumeAt ??= {
      play,
      playProgress: playProgress && { stack, notified, enteredRoles, completedRoles },
    };
  }

  /** Removes the host from the playbook, and records the cause in `playState.exit`. */
  removeFromPlay(cause: HostExit["cause"], outcome: Outcome, fatal?: boolean): undefined {
    const { playState } = this;
    this.markResumePoint();
    playState.exit ??= {
      cause,
      outcome,
      fatal,
      play: playState.play,
      batch: playState.playProgress?.batch,
      round: this.peers.round,
    };
    if (cause === "failed") this.requests.failed = true;
    playState.playProgress = undefined;
    return undefined;
  }

  /** Like `removeFromPlay`, for an external cause. A pending failure of the host takes precedence as its outcome. */
  stop(cause: "cancelled" | "stopped", message: string): undefined {
    const pendingFailure = getPendingFailure(this.playState.playProgress?.stack ?? []);
    if (pendingFailure)
      return this.removeFromPlay(pendingFailure.cause, pendingFailure.outcome, pendingFailure.fatal);
    return this.removeFromPlay(cause, buildStoppedOutcome(cause, message));
  }
}

export function buildStoppedOutcome(cause: "cancelled" | "stopped", message: string): Outcome {
  const code = cause === "stopped" ? "play_stopped" : "cancelled";
  return { state: "cancelled", started: false, error: { code, message } };
}

/** Copies the parts that are modified in place. The rest is only ever replaced. */
function clonePlayState(playState: HostPlayState): HostPlayState {
  const { playProgress, recap, background, leaderStep } = playState;
  return {
    ...playState,
    playProgress: playProgress && { ...playProgress, step: playProgress.step && { ...playProgress.step } },
    recap: { ...recap },
    background: background.map((job) => ({ ...job })),
    leaderStep: leaderStep && { ...leaderStep },
  };
}
