import { type BuiltinAction, type CallStep, completeCall, skipCall } from "../model/call.ts";
import { buildFailure } from "../scripts/result.ts";

/** Durations are in seconds. */
interface WaitState {
  delay: number;
  sleep: number;
  timeout: number;
  tries: number;
  /**
   * When the first attempt ended, in milliseconds since the epoch. An ad hoc run begins its calls earlier, at
   * submit.
   */
  since?: number;
}

/** Waits until the host can run a job. No worker slot is occupied between attempts. */
export const waitForConnection: BuiltinAction<WaitState> = {
  parameters: ["connect_timeout", "delay", "sleep", "timeout"],
  expectsOutage: true,
  begin({ options, checkMode }) {
    if (checkMode) return skipCall("Nothing is waited for in check mode.");
    const delay = options.getNumber("delay", 0);
    const [sleep, timeout] = [options.getNumber("sleep", 1), options.getNumber("timeout", 600)];
    return buildPingJob({ delay, sleep, timeout, tries: 0 }, delay);
  },
  handleOutcome(waiting, outcome, { now }) {
    const { state, error } = outcome;
    if (state === "cancelled") return completeCall(outcome);
    const { since = now, delay, sleep, timeout, tries } = waiting;
    const waitedSeconds = (now - since) / 1000;
    const elapsed = Math.floor(delay + waitedSeconds);
    if (state === "ok") return completeCall({ state, started: true, result: { changed: false, elapsed } });
    if (waitedSeconds < timeout) return buildPingJob({ ...waiting, since, tries: tries + 1 }, sleep);
    const message = `timed out waiting for a connection: ${error?.message ?? state}`;
    return completeCall(buildFailure("connection_timeout", message, { elapsed }, false));
  },
};

function buildPingJob(state: WaitState, afterSeconds: number): CallStep<WaitState> {
  const action = { module: "ping", data: "pong" } as const;
  return { kind: "job", key: `try${state.tries}`, action, state, afterSeconds };
}
