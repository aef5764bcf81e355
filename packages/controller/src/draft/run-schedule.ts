import { getHostSetting } from "#ansible/inventory/destination";
import { evaluateExpression } from "#ansible/templating/render";
import { UsageError } from "#core/errors";
import type { Timing } from "#core/model/plan";
import { findNextOpenInterval, parseWindow } from "#core/time/maintenance-window";
import { formatTimestamp, parseTimestamp } from "#core/time/timestamp";
import type { Scope } from "#jinja/environment/scope";
import type { RolloutOptions } from "../api/options.ts";
import type { StartTimes } from "../api/reports.ts";
import type { RunDraft } from "./draft.ts";

const WINDOW_VARIABLE = "hostwave_window";
const MAX_WINDOWS = 1000;
/** `--at` may be this far in the past, since clocks differ and a command takes time to type. */
const MAX_PAST_MILLIS = 60_000;
const MAX_FUTURE_MILLIS = 3650 * 86_400_000;

/** Resolves when each of a run's hosts may start, from the maintenance windows, `--at` and `--deadline`. */
export class RunSchedule {
  readonly #timing: Timing;
  /** The distinct sets of windows. The first is the run's own, and is empty if it has none. */
  readonly #windows: string[][];
  /** Indexes into `#windows`, by the value of the host variable. */
  readonly #windowIndexes = new Map<string, number>();

  constructor({ window = [], at, deadline, waitOffline }: RolloutOptions) {
    const now = Date.now();
    const start = at === undefined ? undefined : parseTimeOption("--at", at, now, now);
    const end =
      deadline === undefined ? undefined : parseTimeOption("--deadline", deadline, now, start ?? now);
    if (start !== undefined && start < now - MAX_PAST_MILLIS)
      throw new UsageError(`--at is ${formatTimestamp(start)}, which has passed. Leave it out to start now.`);
    if (end !== undefined && end <= Math.max(now, start ?? 0)) {
      const reason = end <= now ? "has passed" : "is not after --at";
      throw new UsageError(`--deadline is ${formatTimestamp(end)}, which ${reason}, so no host could begin.`);
    }
    this.#timing = {
      at: start,
      deadline: end,
      waitOffline: waitOffline ? Math.ceil(waitOffline * 1000) : undefined,
    };
    this.#windows = [[window].flat().map((text) => parseWindow(text).text)];
  }

  /** Whether the run has any timing constraint. Valid only after `resolveWindowIndex` has seen every host. */
  get isUsed(): boolean {
    return this.#windows.flat().length > 0 || Object.values(this.#timing).some(Boolean);
  }

  /** Returns the index in `#windows` of the host's `hostwave_window`, or undefined if it has none. */
  resolveWindowIndex(host: string, scope: Scope): number | undefined {
    const rawValue = getHostSetting(scope, WINDOW_VARIABLE);
    if (rawValue === undefined) return undefined;
    const known = this.#windowIndexes.get(rawValue);
    if (known !== undefined) return known;
    if (this.#windowIndexes.size === MAX_WINDOWS)
      throw new UsageError(
        `${WINDOW_VARIABLE} has more than ${MAX_WINDOWS} different values in one run. Split it with --limit.`,
      );
    try {
      const texts = [evaluateExpression(WINDOW_VARIABLE, scope)]
        .flat()
        .map((text) => parseWindow(String(text)).text);
      if (texts.length === 0) return undefined;
      this.#windowIndexes.set(rawValue, this.#windows.push(texts) - 1);
      return this.#windows.length - 1;
    } catch (error) {
      throw error instanceof UsageError
        ? new UsageError(`${WINDOW_VARIABLE} of ${host}: ${error.message}`)
        : error;
    }
  }

  applyTo<Draft extends RunDraft>(draft: Draft): Draft {
    if (!this.isUsed) return draft;
    const metadata = { ...draft.metadata, windows: this.#windows };
    return { ...draft, metadata, policy: { ...draft.policy, timing: this.#timing } };
  }

  /** Returns the start times of `hosts`, both overall and by window index. */
  computeStartTimes(hosts: { windowIndex?: number }[]): {
    times: StartTimes;
    byWindow: (string | undefined)[];
  } {
    if (!this.isUsed) return { times: {}, byWindow: [] };
    const { at = 0, deadline } = this.#timing;
    const from = Math.max(Date.now(), at);
    const byWindow = this.#windows
      .map((texts) => findNextOpenInterval(texts, from).opens)
      .map((opens) => (opens < (deadline ?? Number.POSITIVE_INFINITY) ? formatTimestamp(opens) : undefined));
    const starts = hosts.map(({ windowIndex = 0 }) => byWindow[windowIndex]);
    const times = {
      nextStartAt: [...new Set(starts)].sort()[0],
      deadline: formatTimestamp(deadline),
      afterDeadline: starts.filter((start) => !start).length || undefined,
    };
    return { times, byWindow };
  }
}

function parseTimeOption(flag: string, value: string | Date, now: number, after: number): number {
  const time = value instanceof Date ? value.getTime() : parseTimestamp(value, now, after);
  if (time !== undefined && time < now + MAX_FUTURE_MILLIS) return time;
  throw new UsageError(`${flag} must be within the next ten years.`);
}
