import type { HostResult, NamedHostResult, RunEvent, RunStatus } from "#controller/api/reports";
import { isFinal } from "#core/model/outcome";
import { type CellKind, cellKinds, getCellKind } from "./cells.ts";
import type { SlowEntry } from "./frame.ts";

/** A run's hosts in columnar form. Times are seconds since the submission, and NaN until known. */
export class HostTable {
  readonly names: string[] = [];
  readonly cells: Uint8Array;
  readonly launchedAt: Float64Array;
  readonly endedAt: Float64Array;
  readonly #durations: Float64Array;
  readonly #createdAt: number;

  constructor({ total, createdAt }: Pick<RunStatus, "total" | "createdAt">) {
    const unknown = (): Float64Array => new Float64Array(total).fill(Number.NaN);
    this.cells = new Uint8Array(total);
    this.launchedAt = unknown();
    this.endedAt = unknown();
    this.#durations = unknown();
    this.#createdAt = Date.parse(createdAt);
  }

  load(host: NamedHostResult): void {
    this.names[host.index] = host.host;
    this.#storeResult(host.index, host);
  }

  /** Events are replayed from the start, so those from before a host's known end are ignored. */
  apply(event: RunEvent): void {
    if (!("index" in event)) return;
    const { index } = event;
    const at = this.toElapsedSeconds(event.at);
    if (at < (this.endedAt[index] ?? 0)) return;
    switch (event.type) {
      case "polled":
        return;
      case "step":
        // Between its steps a host waits, often for the others.
        if (!event.afterwards && Number.isNaN(this.endedAt[index])) this.#markLive(index, "pending");
        return;
      case "started":
        // In a play, a host starts once for each step.
        if (Number.isNaN(this.launchedAt[index])) this.launchedAt[index] = at;
        this.#markLive(index, "running");
        return;
      case "back_in_contact":
        this.#markLive(index, "running");
        return;
      case "out_of_contact":
        this.#markLive(index, "out_of_contact");
        return;
      default:
        this.#storeResult(index, event);
    }
  }

  /** How long each ended job took, shortest first. */
  getSortedDurations(): Float64Array {
    return this.#durations.filter((seconds) => seconds >= 0).sort();
  }

  /** Running hosts first, longest first; then ended ones. */
  findSlowest(count: number, now: number): SlowEntry[] {
    const top: { index: number; seconds: number; rank: number }[] = [];
    this.launchedAt.forEach((launchedAt, index) => {
      if (this.getKind(index) === "pending") return;
      const live = Number.isNaN(this.endedAt[index]);
      const seconds = live ? Math.max(0, now - launchedAt) : (this.#durations[index] ?? Number.NaN);
      const rank = live ? now + seconds : seconds;
      if (Number.isNaN(rank) || rank <= (top[count - 1]?.rank ?? -1)) return;
      top.push({ index, seconds, rank });
      top.sort((a, b) => b.rank - a.rank).splice(count);
    });
    return top.map(({ index, seconds }) => ({
      host: this.names[index] ?? "",
      kind: this.getKind(index),
      seconds,
    }));
  }

  getKind(index: number): CellKind {
    return cellKinds[this.cells[index] ?? 0] ?? "pending";
  }

  /**
   * Converts `time` to seconds since the submission, clamped to 0 because this machine's clock may be behind
   * that of Redis.
   */
  toElapsedSeconds(time: string | undefined): number {
    return time === undefined ? Number.NaN : Math.max(0, (Date.parse(time) - this.#createdAt) / 1000);
  }

  #storeResult(
    index: number,
    { state, started, outOfContact, launchedAt, endedAt, seconds }: HostResult,
  ): void {
    const ended = isFinal(state);
    this.cells[index] = cellKinds.indexOf(outOfContact && !ended ? "out_of_contact" : getCellKind(state));
    this.launchedAt[index] = this.toElapsedSeconds(started === false ? undefined : launchedAt);
    this.endedAt[index] = this.toElapsedSeconds(ended ? endedAt : undefined);
    this.#durations[index] = ended && started ? (seconds ?? Number.NaN) : Number.NaN;
  }

  #markLive(index: number, kind: CellKind): void {
    this.cells[index] = cellKinds.indexOf(kind);
    this.endedAt[index] = Number.NaN;
    this.#durations[index] = Number.NaN;
  }
}
