import { buildJobOutcome } from "#ansible/modules/jobs/outcome";
import { type Action, isOutputInternal } from "#ansible/modules/model/action";
import { getErrorMessage, HostwaveError } from "#core/errors";
import type { JobStatus } from "#core/model/job";
import type { FinalState, HostError } from "#core/model/outcome";
import { buildOutputFields, type JobOutput } from "#core/model/output";
import { DEFAULT_CONNECT_RETRIES, type RunSettings } from "#core/model/plan";
import type { JobResult } from "#playbook/plan/program";
import { ConnectError } from "#ssh/transport";
import type { HostStatus } from "#store/runs/lease";
import type { LaunchIdentity } from "#store/schema/records";

// Decides what follows from a job's status or from a failure. These pure functions are the only code that decides
// a host's state. Durations are in milliseconds.

export interface EndDecision extends JobResult {
  kind: "end";
  output?: JobOutput;
  /** How long the job ran. */
  seconds?: number;
  /** The job's files are missing, and it may still be running. */
  untracked?: boolean;
}

/** The host must be processed again after `delay`. */
export type WaitDecision =
  | { kind: "running"; delay: number }
  | { kind: "unresponsive"; delay: number; unresponsiveMillis: number; error: HostError }
  | { kind: "defer"; delay: number; connectFailures: number; error?: HostError };

/** The host is unreachable before its first launch, and the run waits for offline hosts. */
interface OfflineDecision {
  kind: "offline";
  error: HostError;
}

export type JobDecision = EndDecision | WaitDecision | OfflineDecision;

const RESEND_BLOCKER_MESSAGES = {
  window_closed:
    "its launch was interrupted, and its maintenance window closed before the launch could be resent",
  deadline_passed: "it had not begun by --deadline, so it never will",
};

/** Extra attempts for handshakes that sshd drops because of MaxStartups, which do not mean that the host is down. */
const EXTRA_BUSY_ATTEMPTS = 15;
const MAX_BACKOFF_MILLIS = 15_000;

export function buildErrorDecision(
  state: FinalState,
  started: boolean | null,
  code: string,
  message: string,
): EndDecision {
  return { kind: "end", outcome: { state, started, error: { code, message } } };
}

export function isSameLaunchIdentity(a: LaunchIdentity, b: LaunchIdentity): boolean {
  return isSameLogin(a, b) && a.dir === b.dir && a.dirId === b.dirId && a.boot === b.boot;
}

function isSameLogin(a: LaunchIdentity, b: LaunchIdentity): boolean {
  return a.user === b.user && a.hostKey === b.hostKey;
}

/**
 * Returns the reason not to launch the job, if any. It becomes the decision once the job is known not to have
 * started.
 */
export function getLaunchBlocker({
  cancel,
  recheck,
  expired,
  resendBlocker,
}: HostStatus): EndDecision | undefined {
  if (cancel) return buildErrorDecision("cancelled", false, "cancelled", "cancelled before it started");
  if (recheck)
    return buildErrorDecision(
      "cancelled",
      false,
      "never_started",
      "the command never started, and now cannot",
    );
  if (resendBlocker)
    return buildErrorDecision("cancelled", false, resendBlocker, RESEND_BLOCKER_MESSAGES[resendBlocker]);
  if (expired)
    return buildErrorDecision(
      "cancelled",
      false,
      "start_expired",
      "it was not launched within --start-within, so it never will be",
    );
  return undefined;
}

/** Returns the decision for a job that the host reports as exited or gone. */
export function handleJobExit(
  status: JobStatus & { kind: "exited" | "gone" },
  action: Action,
  startedAt?: number,
): EndDecision {
  const { output } = status;
  if (status.kind === "exited") {
    if (status.exit.outputRemoved) {
      const message = `the command exited with code ${status.exit.rc}, but its output has been removed from the host`;
      return buildErrorDecision("lost", true, "output_removed", message);
    }
    return {
      kind: "end",
      outcome: buildJobOutcome(action, { ...status, startedAt }),
      output,
      seconds: status.exit.seconds,
    };
  }
  // It did start, so launching again could run the command twice.
  const cause = status.reason === "rebooted" ? "the host rebooted" : "the job and its supervisor were killed";
  const message = `${cause} before the command left a result${status.explanation ? `: ${status.explanation}` : ""}`;
  const { outcome } = buildErrorDecision("lost", true, status.reason, message);
  return {
    kind: "end",
    outcome: { ...outcome, result: isOutputInternal(action) ? {} : buildOutputFields(output) },
    output,
  };
}

/** Returns the decision for a job that was sent to `sentIdentity`, and of which `currentIdentity` has no record. */
export function handleMissingJob(
  { state }: HostStatus,
  sentIdentity: LaunchIdentity,
  currentIdentity: LaunchIdentity,
): EndDecision {
  const hasStarted = state === "running";
  if (hasStarted && isSameLogin(sentIdentity, currentIdentity)) {
    const message = `the job's files are gone from ${sentIdentity.dir}, and its result with them`;
    return {
      ...buildErrorDecision("lost", true, "job_files_gone", message),
      untracked: sentIdentity.boot === currentIdentity.boot,
    };
  }
  const change =
    sentIdentity.hostKey !== currentIdentity.hostKey
      ? "the host's key has changed"
      : sentIdentity.user !== currentIdentity.user
        ? `the login is now ${currentIdentity.user}, not ${sentIdentity.user}`
        : sentIdentity.boot !== currentIdentity.boot
          ? "the host has rebooted"
          : `the job directory ${sentIdentity.dir} was emptied or moved`;
  const message = `${change} since the launch was sent, and the job cannot be found. It was not started again.`;
  return buildErrorDecision("unknown", hasStarted || null, "host_changed", message);
}

export interface FailedAttempt {
  error: unknown;
  /** The time spent on failed attempts to reach the host, including this one. */
  unresponsiveMillis: number;
  /** Whether to keep retrying a host to which a launch was sent. */
  shouldRetry: boolean;
  /** From 0 to 1. */
  jitter: number;
}

export function handleFailedAttempt(
  hostStatus: HostStatus,
  settings: RunSettings,
  failedAttempt: FailedAttempt,
): JobDecision {
  const { error: cause, unresponsiveMillis, shouldRetry, jitter } = failedAttempt;
  const error = toHostError(cause);
  // A become timeout is retried if the job may be running.
  const isBecomeTimeout = hostStatus.launchIdentity && error.code === "become_timeout";
  const retry = cause instanceof ConnectError ? cause.retry : isBecomeTimeout ? "later" : "never";
  const applyJitter = (millis: number): number =>
    Math.round(Math.min(millis, MAX_BACKOFF_MILLIS) * (0.5 + jitter / 2));

  if (!hostStatus.launchIdentity) {
    const maxRetries = {
      never: 0,
      // A `connectRetries` above the default means that the user expects dropped connections.
      unsure: settings.connectRetries > DEFAULT_CONNECT_RETRIES ? settings.connectRetries : 0,
      later: settings.connectRetries,
      busy: settings.connectRetries + EXTRA_BUSY_ATTEMPTS,
    }[retry];
    const { connectFailures } = hostStatus;
    // A forwarded port drops the handshake when the host behind it is off.
    if (hostStatus.waitsOffline && (retry === "later" || (retry === "busy" && connectFailures >= maxRetries)))
      return { kind: "offline", error };
    if (connectFailures >= maxRetries)
      return buildErrorDecision(
        cause instanceof ConnectError ? "unreachable" : "failed",
        false,
        error.code,
        error.message,
      );
    return {
      kind: "defer",
      error,
      connectFailures: connectFailures + 1,
      delay: applyJitter(retry === "busy" ? 250 * 1.3 ** connectFailures : 500 * 2 ** connectFailures),
    };
  }

  // The launch may have arrived, so only the host can confirm that the command never started.
  const remainingGrace = settings.grace * 1000 - unresponsiveMillis;
  if (retry === "never" || !shouldRetry || remainingGrace <= 0)
    return handleUnqueryableHost(hostStatus, error);
  return {
    kind: "unresponsive",
    error,
    unresponsiveMillis,
    delay: Math.ceil(Math.min(remainingGrace, applyJitter(500 + unresponsiveMillis / 2))),
  };
}

/** Ends a host that cannot be queried: as `failed` if no launch was sent, and otherwise as `unknown`. */
export function handleUnqueryableHost(
  { launchIdentity, state }: HostStatus,
  { code, message }: HostError,
): EndDecision {
  if (!launchIdentity) return buildErrorDecision("failed", false, code, message);
  const hasStarted = state === "running";
  const sentence = /[.?!]$/.test(message) ? message : `${message}.`;
  return buildErrorDecision(
    "unknown",
    hasStarted || null,
    code,
    `${sentence} The command ${hasStarted ? "did start" : "may have started"}; "hostwave refresh" asks again.`,
  );
}

export function toHostError(error: unknown): HostError {
  if (error instanceof HostwaveError) return { code: error.code, message: error.message };
  return { code: "internal_error", message: `unexpected error in the worker: ${getErrorMessage(error)}` };
}
