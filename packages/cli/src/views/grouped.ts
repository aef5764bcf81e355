import { type ComparisonLine, compareOutcomes } from "#controller/report/comparison";
import { type OutcomeGroup, OutcomeGrouper } from "#controller/report/grouping";
import { compressHostRanges } from "#core/host-list/compress";
import { formatDiff } from "../format/diff.ts";
import { formatHeadline, formatOutcome, getStateColour, type OutcomeStyle } from "../format/outcome.ts";
import type { Colours } from "../terminal/colours.ts";
import { printJson, printLine } from "../terminal/output.ts";
import { sanitizeLine } from "../terminal/sanitize.ts";
import { formatCount } from "../terminal/text.ts";
import type { View } from "./view.ts";

export interface GroupStyle extends OutcomeStyle {
  compare?: boolean;
  json?: boolean;
}

/** Each distinct outcome once, at the end, the largest group first. */
export function createGroupedView(style: GroupStyle): View {
  const grouping = new OutcomeGrouper();
  return {
    host: async (host) => grouping.add(host),
    async end(status) {
      const groups = grouping.getGroups();
      if (style.json) {
        return printJson({
          ...status,
          groups: groups.map((group) => ({ folded: compressHostRanges(group.hosts), ...group })),
        });
      }
      for (const group of groups) {
        await printLine(`${formatGroup(group, groups[0] ?? group, style)}${style.oneLine ? "" : "\n"}`);
      }
    },
  };
}

function formatGroup(group: OutcomeGroup, largest: OutcomeGroup, style: GroupStyle): string {
  const name = `${compressHostRanges(group.hosts)} (${formatCount(group.hosts.length, "host")})`;
  // A group with no result has no output to compare, so its error is printed instead.
  if (!style.compare || group === largest || !group.result) {
    const diff = style.diff && !style.oneLine ? formatDiff(group.result, style.colours) : "";
    return diff + formatOutcome(name, group, style);
  }
  const head = getStateColour(
    group,
    style.colours,
  )(`${formatHeadline(name, group)} | against the largest group >>`);
  return [head, ...compareOutcomes(largest, group).map((line) => formatLine(line, style.colours))].join("\n");
}

function formatLine({ kind, text }: ComparisonLine, colours: Colours): string {
  const line = sanitizeLine(text);
  switch (kind) {
    case "added":
      return colours.green(`+${line}`);
    case "removed":
      return colours.red(`-${line}`);
    case "same":
      return ` ${line}`;
    case "gap":
      return colours.dim(line);
  }
}
