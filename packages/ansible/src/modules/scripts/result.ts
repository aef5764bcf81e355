// The building blocks of module outcomes.

import type { JobExit } from "#core/model/job";
import type { ModuleResult, Outcome } from "#core/model/outcome";
import type { JobOutput } from "#core/model/output";
import { buildOutputFields } from "#core/model/output";

export interface ExitedJob {
  exit: JobExit;
  output: JobOutput;
  /** Milliseconds since the epoch. Without it, a result has no `start` or `end`. */
  startedAt?: number;
}

/** The signals that have the same number on every system. */
const SIGNAL_NAMES: Record<number, string> = {
  1: "SIGHUP",
  2: "SIGINT",
  3: "SIGQUIT",
  4: "SIGILL",
  6: "SIGABRT",
  8: "SIGFPE",
  9: "SIGKILL",
  11: "SIGSEGV",
  13: "SIGPIPE",
  14: "SIGALRM",
  15: "SIGTERM",
};

export function buildFailure(
  code: string,
  message: string,
  keys: ModuleResult = {},
  started = true,
): Outcome {
  return {
    state: "failed",
    started,
    result: { changed: false, ...keys, msg: message },
    error: { code, message },
  };
}

/** Returns Ansible's result keys for a process that ran. */
export function buildProcessResult({ exit, output, startedAt }: ExitedJob, trim: boolean): ModuleResult {
  const millis = Math.round(exit.seconds * 1000);
  return {
    changed: true,
    rc: exit.rc,
    ...(exit.rc < 0 && { signal: SIGNAL_NAMES[-exit.rc] ?? String(-exit.rc) }),
    ...buildOutputFields(output, { trim }),
    ...(startedAt !== undefined && {
      start: formatTimestamp(startedAt),
      end: formatTimestamp(startedAt + millis),
    }),
    delta: Math.floor(millis / 3_600_000) + formatTimestamp(millis).slice("1970-01-01 00".length),
    ...(exit.outputLost && {
      warnings: ["The host could not store all of the output. Its disk may be full."],
    }),
  };
}

/** As Python prints a time: `2026-01-31 09:30:00.250000`. */
function formatTimestamp(millis: number): string {
  return new Date(millis).toISOString().replace("T", " ").replace("Z", "000");
}

/** The values of the job's notes of the form `NAME=VALUE`. */
export function getNoteValues({ notes }: JobExit, name: string): string[] {
  return notes.filter((note) => note.startsWith(`${name}=`)).map((note) => note.slice(name.length + 1));
}
