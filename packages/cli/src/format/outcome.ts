// Formats one outcome as the `ansible` command does.

import type { HostResult } from "#controller/api/reports";
import { formatResultValue, type HostState, isFinal, type ModuleResult } from "#core/model/outcome";
import { isDict } from "#jinja/values/conversion";
import type { Colours } from "../terminal/colours.ts";
import { sanitizeLine, sanitizeText, toSafeJson } from "../terminal/sanitize.ts";
import { formatDuration } from "../terminal/text.ts";

export type PrintableOutcome = Pick<
  HostResult,
  "state" | "started" | "result" | "error" | "outOfContact" | "nextTryAt" | "waitingFor" | "waitingOn"
>;

export interface OutcomeStyle {
  /** The run's module. Those that run a command show its output, and the others their result as JSON. */
  module: string;
  oneLine?: boolean;
  /** Whether the run was asked for diffs. A view prints them itself, before the outcome. */
  diff?: boolean;
  colours: Colours;
}

const COMMAND_MODULE = /^(ansible\.(builtin|legacy)\.)?(command|shell|raw|script)$/;

/** `name` is a host, or a folded list of them. There is no newline at the end. */
export function formatOutcome(name: string, outcome: PrintableOutcome, style: OutcomeStyle): string {
  const { state, result } = outcome;
  const colourize = getStateColour(outcome, style.colours);
  const { stdout, stderr } = getOutputStreams(result);
  const isCommandModule = COMMAND_MODULE.test(style.module);
  const reason = describeReason(outcome);

  if (result && !isCommandModule && (state === "ok" || state === "failed")) {
    const indented = toSafeJson({ ...toAnsibleResult(outcome), diff: undefined }, 4);
    // Scripts look for `"ping": "pong"`, so one line keeps the space after a colon, as Ansible's does.
    const json = style.oneLine ? indented.replace(/\n */g, "") : indented;
    return `${colourize(`${sanitizeLine(name)} | ${getStateLabel(outcome)}${state === "failed" ? "!" : ""} =>`)} ${json}`;
  }
  const head = formatHeadline(name, outcome);
  if (state === "skipped" || (result?.rc == null && !stdout && !stderr)) {
    if (!reason) return colourize(head);
    return `${colourize(head)} | ${style.oneLine ? sanitizeLine(reason) : sanitizeText(reason).replaceAll("\n", "\n    ")}`;
  }
  if (style.oneLine) {
    const parts = [`(stdout) ${stdout}`, stderr && `(stderr) ${stderr}`, reason && `(msg) ${reason}`];
    return `${colourize(head)} | ${sanitizeLine(parts.filter(Boolean).join(" "))}`;
  }
  const body = [stdout, stderr].filter(Boolean).map(sanitizeText);
  return [colourize(`${head} >>`), ...body, ...(reason ? [colourize(sanitizeText(reason))] : [])].join("\n");
}

/** `web1 | CHANGED | rc=0` */
export function formatHeadline(name: string, outcome: PrintableOutcome): string {
  const rc = outcome.state === "skipped" ? undefined : outcome.result?.rc;
  return sanitizeLine(`${name} | ${getStateLabel(outcome)}${typeof rc === "number" ? ` | rc=${rc}` : ""}`);
}

export function getStateColour(
  { state, result }: { state: HostState; result?: ModuleResult },
  colours: Colours,
): (text: string) => string {
  if (state === "ok") return result?.changed ? colours.yellow : colours.green;
  if (state === "skipped") return colours.cyan;
  if (state === "cancelled" || state === "unknown") return colours.magenta;
  return isFinal(state) ? colours.red : colours.blue;
}

/** Returns the result with Ansible's `failed`, `skipped` or `unreachable` key, and with its keys sorted. */
export function toAnsibleResult({ state, result, error }: PrintableOutcome): ModuleResult {
  const statusKey = state === "skipped" || state === "unreachable" ? state : "failed";
  return sortKeys({
    changed: false,
    ...result,
    ...(isFinal(state) && state !== "ok" && { [statusKey]: true }),
    ...(error && { msg: result?.msg ?? error.message }),
  });
}

function sortKeys<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(sortKeys) as Value;
  if (!isDict(value)) return value;
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((key) => [key, sortKeys(value[key])]),
  ) as Value;
}

function getStateLabel({ state, result, outOfContact }: PrintableOutcome): string {
  if (state === "ok") return result?.changed ? "CHANGED" : "SUCCESS";
  return outOfContact && !isFinal(state) ? "OUT OF CONTACT" : state.toUpperCase();
}

/** Why a host is in its state, when its label and exit code do not say. */
export function describeReason({
  state,
  started,
  result,
  error,
  waitingFor,
  waitingOn,
  nextTryAt,
}: PrintableOutcome): string {
  if (waitingFor) return `Run ${waitingFor} holds the lock.`;
  if (waitingOn === "window") return "It waits for its window or start time.";
  const message = error?.message ?? formatResultValue(result?.msg);
  if (nextTryAt) {
    const seconds = (Date.parse(nextTryAt) - Date.now()) / 1000;
    return `${message}\n${seconds > 0 ? `The next try is in ${formatDuration(seconds)}.` : "The next try is under way."}`;
  }
  if (state === "failed" && /^non-zero return code$/i.test(message)) return "";
  if (!isFinal(state) || state === "skipped" || started || /\bstart(ed)?\b/.test(message)) return message;
  const startNotice = started === false ? "The command did not start." : "The command may have started.";
  return message ? `${message}\n${startNotice}` : startNotice;
}

function getOutputStreams(result: ModuleResult = {}): { stdout: string; stderr: string } {
  const trimmed = (output: unknown): string => formatResultValue(output).replace(/\r?\n$/, "");
  return { stdout: trimmed(result.stdout), stderr: trimmed(result.stderr) };
}
