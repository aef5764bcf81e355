// Format 1, and ad hoc runs of format 2, gave each host a fixed batch at submit, as its stage.
// These classes put such a run into the state that the scheduler would have reached by forming the same batches.
import type { RunStaging } from "../staging/run-staging.ts";
import type { Format1Plan } from "./format-1-plan.ts";
import type { Json } from "./legacy-names.ts";

const FAILURE_STATES = new Set(["failed", "timed_out", "lost", "unknown"]);

export interface BatchConversion {
  /** Updates the host's record, and returns whether the host may be admitted before another batch is formed. */
  convertHost(host: Json, index: number): boolean;
  /** Called after every host. Stages the batches so far, and returns the fields to set in the run's state. */
  convertRun(staging: RunStaging): Json;
}

function stageBatch(staging: RunStaging, batch: Json, stage: number, members: number[]): void {
  staging.add(
    "batches",
    batch.ordinal,
    JSON.stringify({ stage, offset: batch.offset, size: members.length }),
  );
  for (const index of members) staging.add("batch-members", index);
}

export class AdHocBatches implements BatchConversion {
  readonly #run: Json;
  readonly #members: number[] = [];
  readonly #results: Json = { isRollout: true };

  constructor(run: Json) {
    this.#run = run;
  }

  convertHost(host: Json, index: number): boolean {
    const { stage, upTo = Number.POSITIVE_INFINITY, policy } = this.#run;
    const hostStage = host.stage ?? 0;
    [host.stage, host.batchResult] = [undefined, undefined];
    if (!policy.stages) return true;
    // `upTo` limited the open stage to the hosts that replaced untested canaries.
    if (hostStage > stage || index >= upTo) return false;
    if (hostStage < stage && host.endedAt) return true;
    this.#members.push(index);
    host.batch = 0;
    if (host.state === "ok" || (host.started === "yes" && host.state !== "skipped")) {
      host.batchResult = FAILURE_STATES.has(host.state) ? "failed" : "passed";
      this.#results[host.batchResult] = (this.#results[host.batchResult] ?? 0) + 1;
    }
    return true;
  }

  convertRun(staging: RunStaging): Json {
    const { stage, upTo, canaries, total, policy } = this.#run;
    if (!policy.stages || stage < 0) return { stage: undefined };
    const batch = { phase: "open", ordinal: 0, offset: 0, size: this.#members.length };
    stageBatch(staging, batch, 0, this.#members);
    const step = upTo === undefined ? stage + 1 : stage;
    const batchSizing = { total, step, canaries: canaries ?? (stage === 0 ? batch.size : 0) };
    return { stage: 0, batch, batchSizing, batchResults: this.#results };
  }
}

export class PlayBatches implements BatchConversion {
  readonly #plan: Format1Plan;
  readonly #openStage: number;
  readonly #ranks: Map<number, number>[];
  /** The stage at which each host that has ended did so. */
  readonly #lastStages = new Map<number, number>();

  constructor(run: Json, plan: Format1Plan) {
    this.#plan = plan;
    this.#openStage = run.stage;
    this.#ranks = plan.converted.plays.map(
      ({ hosts }: Json) => new Map(hosts.map((index: number, rank: number) => [index, rank])),
    );
  }

  convertHost(host: Json, index: number): boolean {
    const oldStage = host.stage ?? 0;
    const batch = this.#plan.findBatch(oldStage);
    if (host.endedAt) this.#lastStages.set(index, oldStage);
    host.stage = batch ? 2 * batch.play + 1 : 2 * this.#ranks.length;
    host.rank = batch && this.#ranks[batch.play]?.get(index);
    const isOpen = (batch?.firstStage ?? oldStage) <= this.#openStage;
    if (batch && isOpen) [host.batch, host.batchResult] = [batch.ordinal, "passed"];
    return isOpen;
  }

  convertRun(staging: RunStaging): Json {
    const opened = this.#plan.batches.filter(({ firstStage }) => firstStage <= this.#openStage);
    let state: Json = { stage: undefined };
    let offset = 0;
    for (const { ordinal, play, hosts, firstStage } of opened) {
      const members = hosts.filter((index) => (this.#lastStages.get(index) ?? firstStage) >= firstStage);
      const [stage, batch] = [2 * play + 1, { phase: "open", ordinal, offset, size: members.length }];
      stageBatch(staging, batch, stage, members);
      offset += members.length;
      const step = state.stage === stage ? state.batchSizing.step + 1 : 1;
      const batchSizing = { total: this.#ranks[play]?.size, step, canaries: 0 };
      const isRollout = !this.#plan.converted.plays[play].failedBatchStops || undefined;
      state = { stage, batch, batchSizing, batchResults: { passed: hosts.length, isRollout }, round: 1 };
    }
    return state;
  }
}
