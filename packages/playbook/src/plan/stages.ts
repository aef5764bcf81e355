// A run's hosts wait in Redis for stages, which open in order. Each play has two.
import type { PlaybookPlan } from "./playbook-plan.ts";

/** The stage in which each host determines whether the play selects it, if that is not known at submit. */
export const getSelectionStage = (play: number): number => 2 * play;
/** The stage in which the play's hosts are split into batches. */
export const getBatchStage = (play: number): number => 2 * play + 1;

export const getPlayIndex = (stage: number): number => Math.floor(stage / 2);

export interface NextStage {
  play: number;
  stage: number;
  /** The host's position in the play's order. */
  rank?: number;
}

/** Maps each host to its plays, and to its rank in each of them. */
export class Stages {
  readonly #plan: Pick<PlaybookPlan, "plays" | "settings">;
  readonly #ranks: Map<number, number>[];

  constructor(plan: Pick<PlaybookPlan, "plays" | "settings">) {
    this.#plan = plan;
    this.#ranks = plan.plays.map(({ hosts }) => new Map(hosts.map((host, rank) => [host, rank])));
  }

  /** Returns the stage that `host` waits for after it has finished the plays before index `from`. */
  getNextStage(host: number, from: number): NextStage {
    const { plays, settings } = this.#plan;
    const play = settings.lateHosts
      ? from
      : this.#ranks.findIndex((ranks, playIndex) => playIndex >= from && ranks.has(host));
    if (play === -1) return { play: plays.length, stage: getSelectionStage(plays.length) };
    return settings.lateHosts ? { play, stage: getSelectionStage(play) } : this.getBatchingStage(host, play);
  }

  /** A host that joined the play at run time ranks after the hosts that were selected at submit. */
  getBatchingStage(host: number, play: number): NextStage {
    const ranks = this.#ranks[play];
    return { play, stage: getBatchStage(play), rank: ranks?.get(host) ?? (ranks?.size ?? 0) + host };
  }
}
