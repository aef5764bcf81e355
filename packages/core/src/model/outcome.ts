export const liveStates = ["waiting", "queued", "launching", "running"] as const;
export const finalStates = [
  "ok",
  "failed",
  "timed_out",
  "cancelled",
  "skipped",
  "unreachable",
  "lost",
  "unknown",
] as const;
export const hostStates = [...liveStates, ...finalStates] as const;

export type FinalState = (typeof finalStates)[number];
export type HostState = (typeof hostStates)[number];

export function isFinal(state: HostState): state is FinalState {
  return (finalStates as readonly string[]).includes(state);
}

export function hasSucceeded(state: HostState): boolean {
  return state === "ok" || state === "skipped";
}

/** `lost` and `unknown` hosts may have run, so a retry takes them only when they are named. */
export const retriedByDefault: readonly FinalState[] = ["failed", "timed_out", "cancelled", "unreachable"];

/** Why a host did not succeed: a stable code, and a message that says what to do. */
export interface HostError {
  code: string;
  message: string;
}

/** The keys that Ansible's module of the same name returns. */
export interface ModuleResult {
  changed?: boolean;
  /** Null if `chdir` failed, as in Ansible. */
  rc?: number | null;
  stdout?: string;
  stderr?: string;
  msg?: string;
  [key: string]: unknown;
}

/** How one job ended. */
export interface Outcome {
  state: FinalState;
  /** Whether the command started. Null if that cannot be determined. */
  started: boolean | null;
  result?: ModuleResult;
  error?: HostError;
}

/** A value of a result, as text. A user's own module can put anything under any key. */
export function formatResultValue(value: unknown): string {
  if (value === undefined || value === null) return "";
  return typeof value === "string" ? value : JSON.stringify(value);
}
