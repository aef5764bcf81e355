// Messages that tell the user what blocks a run, and which commands to use next.
import type { RunStatus } from "#controller/api/reports";
import { DEFAULT_ZONE } from "#core/model/run";
import { type ConnectionFlags, formatSuggestedCommand } from "../flags/connection.ts";
import { formatTable } from "../terminal/table.ts";
import { formatCount } from "../terminal/text.ts";

export function describeMissingWorkers({ zonesWithoutWorker }: RunStatus, flags: ConnectionFlags): string[] {
  return zonesWithoutWorker.map((zone) =>
    zone === DEFAULT_ZONE
      ? `No worker is alive in the default zone, so its hosts wait. Start one with: ${formatSuggestedCommand(flags, "worker")}`
      : `No worker is alive in zone ${zone}, so its hosts wait. Start one with: ${formatSuggestedCommand(flags, `worker --zone ${zone}`)}`,
  );
}

export function describeLockWaits({ waitingFor }: RunStatus): string[] {
  return Object.entries(waitingFor).map(
    ([holder, hosts]) => `Waiting for run ${holder}, which holds the lock on ${formatCount(hosts, "host")}.`,
  );
}

/** Suggests the next commands. Returns undefined if the run needs no action. */
export function suggestNextSteps(status: RunStatus, flags: ConnectionFlags): string | undefined {
  const { run, state, pause, counts } = status;
  const formatSuggestions = (...rows: [words: string, effect: string][]): string =>
    formatTable(rows.map(([words, effect]) => [`  ${formatSuggestedCommand(flags, words)}`, `# ${effect}`]));

  if (state === "finished") {
    if (!counts.unknown) return undefined;
    return `${formatCount(counts.unknown, "host")} stopped responding, and may have run the command.\n${formatSuggestions([`refresh ${run}`, "poll again"])}`;
  }
  const attach: [string, string] = [`attach ${run}`, "follow it"];
  const cancel: [string, string] = [`cancel ${run}`, "stop it, running jobs included"];
  if (state === "running") return `Run ${run} is still running.\n${formatSuggestions(attach, cancel)}`;

  const paused = `Run ${run} is paused${pause ? `: ${pause.message}` : "."}`;
  if (pause?.code === "approval")
    return `${paused}\n${formatSuggestions([`approve ${run}`, "let it start, as another user"], [`reject ${run}`, "cancel it"], attach)}`;
  const continueSteps: [string, string][] =
    pause?.code === "stuck"
      ? [
          [`refresh ${run}`, "poll the unresponsive hosts again"],
          [`give-up ${run}`, "release their slots and continue"],
        ]
      : [[`resume ${run}`, "continue"]];
  const pending: [string, string] = [`cancel ${run} --pending`, "drop the hosts not yet launched"];
  return `${paused}\n${formatSuggestions(...continueSteps, attach, pending, cancel)}`;
}
