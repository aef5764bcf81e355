import type { Counts, RunState } from "#core/model/run";

export const ExitCode = {
  ok: 0,
  error: 1,
  hostFailed: 2,
  hostUnreachable: 4,
  usage: 5,
  unfinished: 6,
  interrupted: 99,
  /** What a shell reports for a process that SIGPIPE ended. */
  closedPipe: 141,
} as const;
export type ExitCode = (typeof ExitCode)[keyof typeof ExitCode];

export function getRunExitCode({ state, counts }: { state: RunState; counts: Counts }): ExitCode {
  return state === "finished" ? getHostsExitCode(counts) : ExitCode.unfinished;
}

export function getHostsExitCode(counts: Counts): ExitCode {
  if (counts.unreachable || counts.unknown) return ExitCode.hostUnreachable;
  if (counts.failed || counts.timed_out || counts.cancelled || counts.lost) return ExitCode.hostFailed;
  return ExitCode.ok;
}
