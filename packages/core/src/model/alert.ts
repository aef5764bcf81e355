import { compressHostRanges } from "../host-list/compress.ts";
import { hasSucceeded, hostStates, type Outcome } from "./outcome.ts";
import type { Counts, PauseReason } from "./run.ts";

export const alertReasons = ["failure", "pause", "missed", "changed", "finish"] as const;
export type AlertReason = (typeof alertReasons)[number];

const MAX_CAUSES = 8;
const MAX_TEXT_LENGTH = 200;
const ZERO_WIDTH_SPACE = "\u200b";

/** The state of a run when it finished or paused. */
export interface RunUpdate {
  run: string;
  name?: string;
  target: string;
  check?: boolean;
  counts: Counts;
  changed: number;
  pause?: PauseReason;
}

/** A run that `--max-fail` has paused may never finish, so that pause is a failure too. */
export function getAlertReasons({ counts, changed, pause }: RunUpdate): AlertReason[] {
  if (pause)
    return pause.code === "max_fail" || pause.code === "batch_failed" ? ["failure", "pause"] : ["pause"];
  const hasFailures = hostStates.some((state) => counts[state] && !hasSucceeded(state));
  const applies = { failure: hasFailures, changed: changed > 0, finish: true, pause: false, missed: false };
  return alertReasons.filter((reason) => applies[reason]);
}

export function formatCounts({
  counts,
  changed,
  check,
}: Pick<RunUpdate, "counts" | "changed" | "check">): string {
  const states = hostStates.flatMap((state) =>
    counts[state] ? `${counts[state]} ${state.replace("_", " ")}` : [],
  );
  return `${states.join(", ")}; ${changed} ${check ? "would change" : "changed"}`;
}

/** Why a host did not succeed, in one line. */
export function describeFailureCause({ result, error }: Pick<Outcome, "result" | "error">): string {
  const lastLine = (text: unknown): string =>
    (typeof text === "string" && text.trim().split("\n").at(-1)) || "";
  const exit = typeof result?.rc === "number" && result.rc !== 0 ? `exit ${result.rc}` : "";
  const outputLine = exit ? lastLine(result?.stderr) || lastLine(result?.stdout) : "";
  return (
    error?.message ??
    ([exit, outputLine || lastLine(result?.msg)].filter(Boolean).join(": ") || "no reason given")
  );
}

/** Formats a chat message. `groups` maps each cause to the names of its hosts. */
export function formatAlertText(
  update: RunUpdate,
  groups: Map<string, string[]>,
  dashboard: string | undefined,
): string {
  const { run, name, target, pause } = update;
  const largest = [...groups].sort(([, a], [, b]) => b.length - a.length);
  const omittedHostCount = largest.slice(MAX_CAUSES).reduce((sum, [, hosts]) => sum + hosts.length, 0);
  return [
    `hostwave: ${quoteForChat(name ?? target)} ${pause ? "paused" : "finished"}: ${formatCounts(update)}`,
    ...(pause ? [quoteForChat(pause.message)] : []),
    ...largest
      .slice(0, MAX_CAUSES)
      .map(([cause, hosts]) => `• ${quoteForChat(compressHostRanges(hosts))}: ${quoteForChat(cause)}`),
    ...(omittedHostCount > 0 ? [`• and ${omittedHostCount} more`] : []),
    dashboard ? `${dashboard}/runs/${run}` : `\`hostwave results ${run}\``,
  ].join("\n");
}

/** Returns the webhook body for a scheduled start that was missed. */
export function buildMissedAlert(
  job: string,
  { at, count, reason }: { at: number; count: number; reason: string },
): string {
  const time = new Date(at).toISOString();
  const earlier = count > 1 ? ` and ${count - 1} before it` : "";
  const text = `hostwave: ${quoteForChat(job)} missed its start at ${time}${earlier}: ${quoteForChat(reason)}`;
  return JSON.stringify({
    id: `${job}-${at}`,
    event: "job_missed",
    reasons: ["missed"],
    at: time,
    job,
    count,
    reason,
    text,
  });
}

/**
 * Slack detects addresses even in a code span, so a zero-width space also breaks up each possible mention or
 * link.
 */
function quoteForChat(text: string): string {
  const short = text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}…` : text;
  const sanitized = short
    .replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]+/gu, " ")
    .replaceAll("`", "'")
    .replaceAll("&", "&amp;")
    .replaceAll("<", "&lt;")
    .replaceAll(">", "&gt;")
    .replace(/@|:(?=\S)|\.(?=\p{L})|\](?=\()/gu, `$&${ZERO_WIDTH_SPACE}`);
  return `\`${sanitized}\``;
}
