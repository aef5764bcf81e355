// A result's `diff`, in the text that `ansible --diff` prints.
import { structuredPatch } from "diff";
import type { Diff } from "#ansible/modules/model/diff";
import { isDict } from "#core/dict";
import type { ModuleResult } from "#core/model/outcome";

/** Diffing is quadratic in the edit count. Above this count, the diff replaces the entire text. */
const MAX_EDITS = 2000;
const NO_NEWLINE = "\\ No newline at end of file";

/** Empty for a result that changed nothing. There is no newline at the end. */
export function formatResultDiff(result: ModuleResult | undefined): string {
  if (!result?.changed) return "";
  const diffs: Diff[] = [result.diff].flat().filter(isDict);
  return diffs.flatMap(formatDiffLines).join("\n");
}

function formatDiffLines(diff: Diff): string[] {
  const skipped = [
    diff.dst_binary && "destination file appears to be binary",
    diff.src_binary && "source file appears to be binary",
    diff.dst_larger && `destination file size is greater than ${diff.dst_larger}`,
    diff.src_larger && `source file size is greater than ${diff.src_larger}`,
  ];
  return [
    ...skipped.filter(Boolean).map((reason) => `diff skipped: ${reason}`),
    ...("before" in diff && "after" in diff ? formatUnifiedDiff(diff) : []),
    ...(diff.prepared ? [String(diff.prepared).replace(/\n$/, "")] : []),
  ];
}

function formatUnifiedDiff(diff: Diff): string[] {
  const [before, after] = [serializeSide(diff.before), serializeSide(diff.after)];
  if (before === after) return [];
  const patch = structuredPatch("", "", before, after, "", "", { context: 3, maxEditLength: MAX_EDITS });
  const hunks = patch?.hunks ?? [createReplacementHunk(before, after)];
  return [
    `--- before${diff.before_header ? `: ${diff.before_header}` : ""}`,
    `+++ after${diff.after_header ? `: ${diff.after_header}` : ""}`,
    ...hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${formatRange(oldStart, oldLines)} +${formatRange(newStart, newLines)} @@`,
      ...lines,
    ]),
  ];
}

function createReplacementHunk(
  before: string,
  after: string,
): ReturnType<typeof structuredPatch>["hunks"][number] {
  const split = (text: string): string[] => (text ? text.replace(/\n$/, "").split("\n") : []);
  const prefixLines = (prefix: string, text: string): string[] => [
    ...split(text).map((line) => prefix + line),
    ...(text && !text.endsWith("\n") ? [NO_NEWLINE] : []),
  ];
  const lines = [...prefixLines("-", before), ...prefixLines("+", after)];
  return { oldStart: 1, oldLines: split(before).length, newStart: 1, newLines: split(after).length, lines };
}

function formatRange(start: number, length: number): string {
  if (length === 1) return String(start);
  return `${length === 0 ? start - 1 : start},${length}`;
}

/** Attributes, such as a file's mode, are compared as JSON with sorted keys. */
function serializeSide(side: unknown): string {
  if (typeof side === "string") return side;
  if (side == null) return "";
  const sortKeys = (_: string, value: unknown): unknown =>
    isDict(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return `${JSON.stringify(side, sortKeys, 4)}\n`;
}
