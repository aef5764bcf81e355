import { structuredPatch } from "diff";
import { formatResultValue } from "#core/model/outcome";
import type { SharedOutcome } from "./grouping.ts";
import { maskHostName } from "./mask-host-name.ts";

/** An outcome, or a group with its hosts. */
type ComparedOutcome = SharedOutcome & { hosts?: string[] };

export interface ComparisonLine {
  /** `removed` lines are only in the base, `added` ones only in the other. A `gap` stands for lines left out. */
  kind: "same" | "removed" | "added" | "gap";
  text: string;
}

/** Diffing is quadratic in the edit count. Above this count, the outputs are listed without alignment. */
const MAX_EDITS = 400;
const MAX_LINES = 200;

/** Compares `other` with `base` line by line, in bounded time and space. */
export function compareOutcomes(base: ComparedOutcome, other: ComparedOutcome): ComparisonLine[] {
  const [before, after] = [formatOutcomeLines(base), formatOutcomeLines(other)];
  const patch = structuredPatch("", "", joinLines(before), joinLines(after), "", "", {
    context: 2,
    maxEditLength: MAX_EDITS,
  });
  if (!patch)
    return [
      ...truncateLines(markLines("removed", before), MAX_LINES / 2),
      ...truncateLines(markLines("added", after), MAX_LINES / 2),
    ];
  const lines = patch.hunks.flatMap((hunk, index) => [
    ...(index > 0 ? markLines("gap", ["..."]) : []),
    ...hunk.lines.map(parsePatchLine),
  ]);
  return truncateLines(lines, MAX_LINES);
}

function formatOutcomeLines({ hosts = [], ...outcome }: ComparedOutcome): string[] {
  // The output of a single-host group is not masked yet. Mask it, so that the host name is not reported as a
  // difference.
  const [host] = hosts;
  const unmasked = { result: outcome.result ?? {}, error: outcome.error };
  const { result, error } =
    host !== undefined && hosts.length === 1 ? maskHostName(unmasked, host) : unmasked;
  const { stdout, stderr, ...others } = result;
  // For a command, compare only the streams and `rc`. hostwave generates the result's other keys.
  const fields: Record<string, unknown> = stdout !== undefined && "rc" in others ? { rc: others.rc } : others;
  return [
    ...splitLines(stdout),
    ...splitLines(stderr).map((line) => `stderr: ${line}`),
    ...Object.keys(fields)
      .sort()
      .map((key) => `${key}: ${JSON.stringify(fields[key])}`),
    ...splitLines(error?.message).map((line) => `error: ${line}`),
  ];
}

function splitLines(output: unknown): string[] {
  const text = formatResultValue(output);
  return text === "" ? [] : text.split("\n");
}

function joinLines(lines: string[]): string {
  return lines.map((line) => `${line}\n`).join("");
}

function parsePatchLine(line: string): ComparisonLine {
  const kind = line.startsWith("+") ? "added" : line.startsWith("-") ? "removed" : "same";
  return { kind, text: line.slice(1) };
}

function markLines(kind: ComparisonLine["kind"], lines: string[]): ComparisonLine[] {
  return lines.map((text) => ({ kind, text }));
}

function truncateLines(lines: ComparisonLine[], limit: number): ComparisonLine[] {
  if (lines.length <= limit) return lines;
  return [...lines.slice(0, limit), { kind: "gap", text: `... ${lines.length - limit} more lines` }];
}
