import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Fleet, Run } from "#controller/api/fleet";
import { HostwaveError } from "#core/errors";
import { configureV8 } from "#core/v8";
import { connectToSubmit } from "../flags/fleet.ts";
import type { DetachFlags } from "../flags/output.ts";
import { followRun } from "../follow/follow.ts";
import { InterruptHandler } from "../follow/interrupt.ts";
import { describeMissingWorkers } from "../format/advice.ts";
import { ExitCode } from "../terminal/exit-code.ts";
import { printJson, printLine, printNotice, printWarning } from "../terminal/output.ts";
import { toSafeJson } from "../terminal/sanitize.ts";
import { formatCount } from "../terminal/text.ts";
import { prepareTreeDirectory } from "../views/tree.ts";

/** After Ctrl-C, how long to wait for a submit in progress, to learn whether the run was stored. */
const SUBMIT_TIMEOUT_MILLIS = 3000;

/**
 * Submits a run, then detaches or follows it, and returns the exit code. While following, Ctrl-C pauses the run.
 * `submit` must store nothing once its signal is aborted.
 */
export async function startRun(
  flags: DetachFlags,
  submit: (fleet: Fleet, signal: AbortSignal) => Promise<Run>,
): Promise<ExitCode> {
  if (flags.tree) await prepareTreeDirectory(flags.tree);
  using interrupt = new InterruptHandler();
  const { signal } = interrupt;
  await using fleet = await connectToSubmit(flags);
  // An inventory is the largest thing that a command holds, and no timer fires while it is read.
  await configureV8({ heapGrowthPercent: 10 });

  const interruptTimeout = once(signal, "abort").then(() =>
    sleep(SUBMIT_TIMEOUT_MILLIS, undefined, { ref: false }),
  );
  const run = signal.aborted
    ? undefined
    : await interrupt.waitUnlessInterrupted(Promise.race([submit(fleet, signal), interruptTimeout]));
  if (!run) throw new HostwaveError("interrupted", "Interrupted before the run was stored.");

  if (run.repeated)
    printWarning(`That idempotency key already started run ${run.id}. Nothing new was started.`);
  if (flags.detach && !signal.aborted) return await printDetachedRun(run, flags);
  const status = await run.status();
  printNotice(
    `Run ${run.id} on ${formatCount(status.total, "host")}${status.check ? ", in check mode" : ""}`,
  );
  const launchesOnly = status.pollInterval === 0 && !flags.follow;
  return await followRun(run, { flags, interrupt, pauseOnInterrupt: true, launchesOnly });
}

async function printDetachedRun(run: Run, flags: DetachFlags): Promise<ExitCode> {
  const status = await run.status();
  if (flags.json) await printJson(status);
  else await printLine(flags.jsonl ? toSafeJson(status) : run.id);
  for (const message of describeMissingWorkers(status, flags)) printWarning(message);
  return ExitCode.ok;
}
