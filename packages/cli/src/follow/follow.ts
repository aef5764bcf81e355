import { once } from "node:events";
import type { Run } from "#controller/api/fleet";
import type { NamedHostResult, RunEvent, RunStatus } from "#controller/api/reports";
import { HostwaveError } from "#core/errors";
import type { FollowFlags } from "../flags/output.ts";
import { suggestNextSteps } from "../format/advice.ts";
import { ExitCode, getRunExitCode } from "../terminal/exit-code.ts";
import { printNotice } from "../terminal/output.ts";
import { chooseView } from "../views/choose.ts";
import { eventLinesView, type HostSource } from "../views/data.ts";
import { createRecapView } from "../views/recap.ts";
import { createStreamingView } from "../views/streamed.ts";
import { createTreeView } from "../views/tree.ts";
import { combineViews, type View } from "../views/view.ts";
import { createEventLogView } from "./event-log.ts";
import type { InterruptHandler } from "./interrupt.ts";
import { createLaunchReader, readLaunchExitCode } from "./launches.ts";
import { monitorRun } from "./monitor.ts";

/** A terminal cannot usefully show more hosts than this one by one. */
const AUTO_FOLD_THRESHOLD = 50;

export interface FollowSettings {
  flags: FollowFlags;
  interrupt: InterruptHandler;
  /** Whether Ctrl-C pauses the run, or only stops following it. */
  pauseOnInterrupt: boolean;
  /** Stop once every host has launched, as `-P 0` does. */
  launchesOnly?: boolean;
}

/** Prints a run from its start until it settles, and returns its exit code. */
export async function followRun(run: Run, settings: FollowSettings): Promise<ExitCode> {
  const { flags, interrupt, pauseOnInterrupt, launchesOnly } = settings;
  // Pause from a separate listener, so that a slow stdout reader cannot delay it.
  const pausing = pauseOnInterrupt ? pauseOnAbort(interrupt.signal, run) : undefined;
  const view = combineViews(
    createEventLogView(flags),
    flags.tree ? createTreeView(flags.tree) : {},
    await createMainView(run, settings),
  );

  const monitorController = new AbortController();
  const monitoring = monitorRun(run, flags, monitorController.signal);
  try {
    await interrupt.waitUnlessInterrupted(forwardEvents(run, view, settings));
  } finally {
    monitorController.abort();
    await monitoring;
  }

  if (interrupt.signal.aborted) await pausing;
  const status = await run.status();
  const mayHaveFiles = status.kind === "play" || status.module === "fetch";
  const written =
    !mayHaveFiles || (await (await import("./fetched-files.ts")).writeFilesIfSubmitter(run, status));
  await view.end?.(status);
  const advice = suggestNextSteps(status, flags);
  if (advice) printNotice(advice);
  if (interrupt.signal.aborted) return ExitCode.interrupted;
  if (!written) return ExitCode.error;
  return launchesOnly ? readLaunchExitCode(run, status) : getRunExitCode(status);
}

async function createMainView(run: Run, { flags, interrupt, launchesOnly }: FollowSettings): Promise<View> {
  if (flags.jsonl) return eventLinesView;
  if (flags.follow)
    return combineViews(createStreamingView(run, interrupt.signal), createRecapView(process.stderr));
  const status = await run.status();
  const hosts: HostSource = (options) => run.hosts(options);
  // What Ansible prints for a launch is the result of its async wrapper, whatever the module.
  if (launchesOnly) return chooseView({ ...status, module: "async_wrapper" }, flags, hosts);
  return chooseView(status, { ...flags, fold: flags.fold ?? shouldFoldByDefault(status, flags) }, hosts);
}

function shouldFoldByDefault({ total, diff }: RunStatus, { json, csv, oneLine }: FollowFlags): boolean {
  return total > AUTO_FOLD_THRESHOLD && (diff ?? process.stdout.isTTY) && !(json || csv || oneLine);
}

async function forwardEvents(
  run: Run,
  view: View,
  { flags, interrupt, launchesOnly }: FollowSettings,
): Promise<void> {
  const getHostResult = launchesOnly ? createLaunchReader() : getEndedHost;
  const brief = !view.host && !view.step && !flags.jsonl;
  const until = launchesOnly ? "launched" : "settled";
  for await (const event of run.events({ signal: interrupt.signal, until, brief })) {
    await view.event?.(event);
    if (event.type === "step") await view.step?.(event);
    const host = getHostResult(event);
    if (host) await view.host?.(host);
  }
}

function getEndedHost(event: RunEvent): NamedHostResult | undefined {
  return "polls" in event ? event : undefined;
}

async function pauseOnAbort(signal: AbortSignal, run: Run): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
  await run.pause().catch((error) => {
    if (!(error instanceof HostwaveError && error.code === "run_finished")) throw error;
  });
}
