import { HostwaveError } from "#core/errors";
import { detectShellDenial } from "#ssh/login-errors";
import { ConnectError } from "#ssh/transport";

/** The host rejected a request. Retrying will not succeed. */
export class HostRejectedError extends HostwaveError {}

const JOB_DIR_ADVICE = "or set hostwave_job_dir to another directory";

/** The message for each error code that `remote/` can send. The argument is the path or names sent with the code. */
export const REJECTION_MESSAGES = {
  job_dir_unwritable: (dir: string): string =>
    `cannot write to the job directory ${dir}. Check its owner, mode and quota, ${JOB_DIR_ADVICE}.`,
  disk_full: (dir: string): string =>
    `no free space on the disk that holds ${dir}. Free some space, ${JOB_DIR_ADVICE}.`,
  job_dir_version: (dir: string): string =>
    `the job directory ${dir} was made by a newer hostwave. Upgrade this worker, ${JOB_DIR_ADVICE}.`,
  job_dir_changed: (dir: string): string =>
    `the host has rebooted, or ${dir} was removed or emptied, since the launch was prepared.`,
  cache_incomplete: (dir: string): string => `a module's code is missing from ${dir}.`,
  become_shell_stale: (user: string): string =>
    `the groups or session settings of ${user} changed after the become shell was started.`,
  launch_expired: (): string => "the launch took too long to reach the host.",
  launch_failed: (): string =>
    "the host could not start the job's supervisor. Check its memory and the user's process limit.",
  no_process_groups: (): string =>
    "the host has no setsid, perl or bash, so a job could not be stopped as a whole. Install one of them.",
  missing_tools: (tools: string): string =>
    `the host has no ${tools} on its PATH. Install coreutils or BusyBox, or correct the login's PATH.`,
};

/** `finalOutput` is what the shell printed before its first reply, such as "account is not available". */
export function createConnectionLostError(finalOutput = "", exitStatus?: number): ConnectError {
  const message = finalOutput
    ? `the host ended the session after printing: ${finalOutput}`
    : "the connection to the host was lost";
  return detectShellDenial(finalOutput, exitStatus) ?? new ConnectError("connection_lost", message, "later");
}

export function createResponseTimeoutError(millis: number): ConnectError {
  return new ConnectError(
    "host_silent",
    `the host's shell did not answer for ${millis / 1000} s. A start-up file that reads stdin, or a hung disk, can cause this.`,
    "later",
  );
}

export function createProtocolError(description: string): ConnectError {
  return new ConnectError("host_garbled", `the host's shell sent ${description}`, "later");
}
