// With `-P 0`, a host's output and the exit code depend only on whether its job launched.
import type { Run } from "#controller/api/fleet";
import type { NamedHostResult, RunEvent, RunStatus } from "#controller/api/reports";
import { finalStates } from "#core/model/outcome";
import type { Counts } from "#core/model/run";
import { ExitCode, getHostsExitCode } from "../terminal/exit-code.ts";

/** Returns a function that maps each host's first launch or end event to a result, and other events to undefined. */
export function createLaunchReader(): (event: RunEvent) => NamedHostResult | undefined {
  const reported = new Set<number>();
  return (event) => {
    if (!(event.type === "started" || "polls" in event) || reported.has(event.index)) return undefined;
    reported.add(event.index);
    if (event.type !== "started" && !event.started) return event;
    const { host, index, jid } = event;
    const result = { ansible_job_id: jid, changed: true, finished: false, started: true };
    return { host, index, jid, state: "ok", started: true, polls: 0, result };
  };
}

export async function readLaunchExitCode(run: Run, { counts }: RunStatus): Promise<ExitCode> {
  if (counts.waiting || counts.queued || counts.launching) return ExitCode.unfinished;
  const notLaunched: Counts = {};
  const states = finalStates.filter((state) => state !== "ok");
  for await (const { state, started } of run.hosts({ states, brief: true })) {
    if (!started) notLaunched[state] = (notLaunched[state] ?? 0) + 1;
  }
  return getHostsExitCode(notLaunched);
}
