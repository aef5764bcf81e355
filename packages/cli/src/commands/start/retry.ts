import type { Command } from "commander";
import { type FinalState, finalStates } from "#core/model/outcome";
import { addLimitFlag, addRunArgument, type LimitFlags } from "../../flags/fleet.ts";
import { addDetachFlags, type DetachFlags } from "../../flags/output.ts";
import { collectValues, createChoiceListParser, parseNonEmpty } from "../../flags/values.ts";
import { startRun } from "../../submit/start-run.ts";
import { printWarning } from "../../terminal/output.ts";

interface RetryFlags extends DetachFlags, LimitFlags {
  resume?: boolean;
  jobs?: string;
  extraVars?: string[];
  vaultPasswordFile?: string[];
  state?: FinalState[];
}

export function defineRetryCommand(command: Command): void {
  addLimitFlag(addRunArgument(command))
    .option(
      "--state <states>",
      "the states to retry (default: failed,timed_out,cancelled,unreachable); lost and unknown hosts may have run",
      createChoiceListParser(finalStates),
    )
    .option("--resume", "in a play, continue from each host's failed step")
    .option("-e, --extra-vars <vars>", "in a play, variables that override the original run's", collectValues)
    .option(
      "--vault-password-file <file>",
      "a vault password for -e, and for a saved job's files",
      collectValues,
    )
    .option(
      "--jobs <file>",
      "for a saved job's run (default: $HOSTWAVE_JOBS, or the file that started it)",
      parseNonEmpty,
    );
  addDetachFlags(command).action(async (reference: string, flags: RetryFlags) => {
    process.exitCode = await startRun(flags, async (fleet, signal) => {
      const run = await fleet.getRun(reference);
      const { retries = [] } = await run.status();
      signal.throwIfAborted();
      const { state: states, limit, resume, extraVars, vaultPasswordFile, jobs: jobsFile } = flags;
      const retry = await run.retry({ states, limit, resume, extraVars, vaultPasswordFile, jobsFile });
      if (retries.length > 0)
        printWarning(formatEarlierRetryWarning(run.id, retries, resume ? undefined : retry.id));
      return retry;
    });
  });
}

/** `repeatingRunId` is undefined for a resume, which repeats no host. */
function formatEarlierRetryWarning(run: string, earlier: string[], repeatingRunId?: string): string {
  const effect = repeatingRunId
    ? `Hosts that were in that retry and are in this one run again, whatever their result there. If that is a mistake, use "hostwave cancel ${repeatingRunId}".`
    : "Hosts that were in that retry are left out of this one, unless that retry was rejected.";
  return `Run ${run} was retried before, as ${earlier.join(" and ")}. ${effect}`;
}
