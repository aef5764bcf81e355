import type { RunStatus } from "#controller/api/reports";
import type { FollowFlags } from "../flags/output.ts";
import { formatOutcome, type OutcomeStyle } from "../format/outcome.ts";
import { getColours } from "../terminal/colours.ts";
import { printLine } from "../terminal/output.ts";
import { createCsvView, createJsonView, type HostSource } from "./data.ts";
import { createRecapView } from "./recap.ts";
import { combineViews, type View } from "./view.ts";

/** The view that the flags ask for. `--jsonl` and `--follow` are not here: they depend on the command. */
export async function chooseView(status: RunStatus, flags: FollowFlags, hosts: HostSource): Promise<View> {
  const { json, compare, oneLine } = flags;
  const fold = flags.fold || compare;
  if (flags.csv) return createCsvView(hosts);
  if (json && !fold) return createJsonView(hosts);

  const { module, diff } = status;
  const style = { module, diff, oneLine, compare, json, colours: getColours(process.stdout) };
  if (status.kind === "play" && !json && !compare) {
    const { createPlayView } = await import("./play.ts");
    return combineViews(
      createPlayView({ ...style, fold, verbose: flags.verbose }, hosts),
      createRecapView(process.stderr),
    );
  }
  const results = fold
    ? (await import("./grouped.ts")).createGroupedView(style)
    : await createTextView(style);
  // With -o, every line of stdout is a result.
  return json ? results : combineViews(results, createRecapView(oneLine ? process.stderr : process.stdout));
}

/** Prints each host's result as it comes. */
async function createTextView(style: OutcomeStyle): Promise<View> {
  const diffs =
    style.diff && !style.oneLine
      ? new (await import("../format/diff.ts")).DiffDeduplicator(style.colours)
      : undefined;
  return {
    host: (host) =>
      printLine((diffs?.format(host.host, host.result) ?? "") + formatOutcome(host.host, host, style)),
  };
}
