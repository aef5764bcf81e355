// A reboot is a sequence of ordinary jobs. Only read-only probes repeat; the reboot command starts at most once.

import { HostwaveError } from "#core/errors";
import type { Outcome } from "#core/model/outcome";
import { shellQuote } from "#core/text/words";
import { throwBadArguments } from "../arguments/parse.ts";
import type { ArgumentReader } from "../arguments/reader.ts";
import { type BuiltinAction, type CallStep, completeCall } from "../model/call.ts";
import { buildFailure } from "../scripts/result.ts";

const SEARCH_PATHS = ["/sbin", "/bin", "/usr/sbin", "/usr/bin", "/usr/local/sbin"];
const BOOT_TIME_COMMAND = "cat /proc/sys/kernel/random/boot_id 2>/dev/null || /sbin/sysctl -n kern.boottime";
/** The time limit of one probe job. */
const PROBE_TIMEOUT_SECONDS = 60;

export interface RebootState {
  phase: "before" | "rebooting" | "returning" | "testing";
  lines: { reboot: string; bootTime: string; test: string };
  /** Seconds. */
  delays: { before: number; after: number; timeout: number; connect?: number };
  bootTime?: string;
  /** When the reboot command was issued, in milliseconds since the epoch. */
  since?: number;
  /** When the new boot time was seen, in milliseconds. `reboot_timeout` starts again for `test_command`. */
  testingSince?: number;
  /** The number of probe jobs so far. */
  checkCount?: number;
}

/** The next job of a reboot. */
export interface RebootJob {
  reboot: RebootState;
  line: string;
  timeLimit?: number;
  afterSeconds?: number;
}

export const reboot: BuiltinAction<RebootState> = {
  parameters: [
    ...["reboot_command", "boot_time_command", "test_command", "search_paths", "msg"],
    ...["reboot_timeout", "connect_timeout", "pre_reboot_delay", "post_reboot_delay"],
  ],
  expectsOutage: true,
  begin({ options, isLocal, checkMode }) {
    if (isLocal) {
      throw new HostwaveError(
        "bad_arguments",
        "reboot over a local connection would reboot the worker's own machine",
      );
    }
    const firstJob = beginReboot(options);
    const result = { changed: true, rebooted: true, elapsed: 0 };
    return checkMode ? completeCall({ state: "ok", started: false, result }) : toNextJob(firstJob);
  },
  handleOutcome(state, outcome, { now }) {
    const next = handleRebootOutcome(state, outcome, now);
    return "line" in next ? toNextJob(next) : completeCall(next);
  },
};

function toNextJob({ reboot: state, line, timeLimit, afterSeconds }: RebootJob): CallStep<RebootState> {
  const key = state.phase === "rebooting" ? "reboot" : `look${state.checkCount}`;
  const action = { module: "shell", line, trim: true } as const;
  const connectTimeout = state.phase === "returning" ? state.delays.connect : undefined;
  return { kind: "job", key, action, state, timeLimit, afterSeconds, connectTimeout };
}

export function beginReboot(options: ArgumentReader): RebootJob {
  const message = shellQuote(options.getString("msg") ?? "Reboot initiated by hostwave");
  const command =
    options.getString("reboot_command") ??
    `if command -v shutdown >/dev/null; then shutdown -r now ${message}; else reboot; fi`;
  if (!command.trim()) throwBadArguments("reboot_command cannot be empty");
  const path = shellQuote((options.getList("search_paths") ?? SEARCH_PATHS).join(":"));
  const lines = {
    reboot: `PATH=${path}:$PATH; ${command}`,
    bootTime: options.getString("boot_time_command") || BOOT_TIME_COMMAND,
    test: options.getString("test_command") ?? "whoami",
  };
  const delays = {
    before: options.getNumber("pre_reboot_delay", 0),
    after: options.getNumber("post_reboot_delay", 0),
    timeout: options.getNumber("reboot_timeout", 600),
    connect: options.getNumber("connect_timeout", 0) || undefined,
  };
  return buildProbeJob({ phase: "before", lines, delays });
}

export function handleRebootOutcome(reboot: RebootState, outcome: Outcome, now: number): RebootJob | Outcome {
  const { state, result } = outcome;
  const { phase, lines, delays, since = now } = reboot;
  // If the cancel stopped only a probe after the reboot command, the outcome must still report `started`.
  if (state === "cancelled")
    return phase === "returning" || phase === "testing" ? { ...outcome, started: true } : outcome;
  if (phase === "before") {
    if (state !== "ok")
      return buildRebootFailure("The boot time could not be read, so the host was not rebooted", outcome);
    const next = {
      ...reboot,
      phase: "rebooting",
      bootTime: result?.stdout,
      since: now + delays.before * 1000,
    } as const;
    return { reboot: next, line: lines.reboot, afterSeconds: delays.before };
  }
  if (phase === "rebooting") {
    // The shutdown kills the job, so a killed, lost or unresponsive job is expected here.
    const hasCommandFailed =
      outcome.started === false || (state === "failed" && isErrorExitCode(result?.rc ?? 1));
    if (hasCommandFailed) return buildRebootFailure("The reboot command failed", outcome);
    return buildProbeJob({ ...reboot, phase: "returning", since: since + delays.after * 1000 }, delays.after);
  }

  const elapsed = Math.max(0, Math.round((now - since) / 1000));
  const keys = { rebooted: true, elapsed: elapsed + Math.round(delays.after) };
  if (state === "ok" && phase === "testing")
    return { state, started: true, result: { changed: true, ...keys } };
  if (state === "ok" && result?.stdout && result.stdout !== reboot.bootTime) {
    return buildProbeJob({ ...reboot, phase: "testing", testingSince: now });
  }
  const phaseSeconds = Math.max(0, (now - (reboot.testingSince ?? since)) / 1000);
  if (phaseSeconds < delays.timeout) return buildProbeJob(reboot, Math.min(1 + phaseSeconds / 10, 5));
  const condition = phase === "testing" ? "the test command to succeed" : "a new boot time";
  return buildFailure(
    "reboot_timeout",
    `Timed out after ${delays.timeout} s waiting for ${condition}.`,
    keys,
  );
}

function buildProbeJob(reboot: RebootState, afterSeconds?: number): RebootJob {
  const line = reboot.phase === "testing" ? reboot.lines.test : reboot.lines.bootTime;
  const timeLimit = Math.max(PROBE_TIMEOUT_SECONDS, reboot.phase === "testing" ? reboot.delays.timeout : 0);
  return { reboot: { ...reboot, checkCount: (reboot.checkCount ?? 0) + 1 }, line, timeLimit, afterSeconds };
}

/** A shell reports a child that a signal killed as 128 plus the signal. */
function isErrorExitCode(rc: number): boolean {
  return rc > 0 && rc <= 128;
}

function buildRebootFailure(summary: string, outcome: Outcome): Outcome {
  if (outcome.state !== "failed") return outcome;
  const reason = outcome.result?.stderr || outcome.result?.stdout || outcome.result?.msg;
  return buildFailure(
    "reboot_failed",
    `${summary}: ${reason}`,
    { rebooted: false, elapsed: 0 },
    outcome.started === true,
  );
}
