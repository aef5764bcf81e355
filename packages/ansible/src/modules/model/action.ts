import type { Payload } from "#core/files/payload";
import type { ModuleResult } from "#core/model/outcome";
import { shellQuote } from "#core/text/words";
import { maskValue } from "#jinja/values/mask";
import type { CopyAction } from "./copy-action.ts";
import { getDisplayedArguments, type PythonAction } from "./python-action.ts";

export type { Payload };

const MAX_RESULT_BYTES = 16 * 2 ** 20;
/** The limit on each output stream of a job whose result is registered. */
export const MAX_REGISTERED_BYTES = 64 * 2 ** 20;

/** The placeholder in a module's source that is replaced with its arguments as JSON. */
export const ARGUMENTS_MARKER = "<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>";

/** How a custom module receives arguments: in a `key=value` file, in a JSON file, or at `markers` placeholders. */
export type ArgumentConvention = "pairs" | "json" | { markers: number };

/** The options shared by the modules that run a process. */
export interface ProcessOptions {
  chdir?: string;
  creates?: string;
  removes?: string;
  stdin?: string;
  /** Whether to strip trailing newlines from the output. */
  trim: boolean;
  /** If true, only `chdir`, `creates` and `removes` are evaluated. */
  checkMode?: boolean;
}

interface CommandAction extends ProcessOptions {
  module: "command";
  argv: string[];
  /** Whether the host expands `$NAME` and a leading `~` in each word. */
  expand: boolean;
}

export interface ShellAction extends ProcessOptions {
  module: "shell" | "raw";
  line: string;
  executable?: string;
}

interface ScriptAction extends ProcessOptions {
  module: "script";
  file: Payload;
  /** Shell text that follows the script's name. */
  rest: string;
  /** The words of `executable`, which the host expands. They override `file.interpreter`. */
  executableWords?: string[];
  /** `creates` and `removes` are tested before `chdir`, so their paths are not relative to it. */
  checksGuardsFirst?: true;
}

export type ProcessAction = CommandAction | ShellAction | ScriptAction;

export interface AsyncStatusAction {
  module: "async_status";
  /** A jid, or a run id, which refers to this host's job in that run. */
  jid: string;
  mode: "status" | "cleanup";
}

export const MAX_FETCH_BYTES = 64 * 2 ** 20;

export interface FetchAction {
  module: "fetch";
  src: string;
  /** An absolute path on the machine that started the run. */
  dest: string;
  failOnMissing: boolean;
}

export interface CustomAction {
  module: "custom";
  name: string;
  file: Payload;
  convention: ArgumentConvention;
  args: Record<string, unknown>;
  /** Omitted if all modes are false. */
  modes?: { checkMode: boolean; diff: boolean; noLog: boolean };
}

/** A module call, rendered for one host. It is JSON-serializable, and is only stored encrypted. */
export type Action = (
  | ProcessAction
  | CopyAction
  | AsyncStatusAction
  | CustomAction
  | PythonAction
  | FetchAction
  | { module: "ping"; data: string }
  | { module: "setup"; filter?: string[] }
) & {
  /** The decrypted vault values that the action may contain. */
  secrets?: string[];
};

/** Returns a human-readable description of `action`, with its secrets masked. */
export function describeAction(action: Action): string {
  const maskSecrets = <Value>(value: Value): Value => maskValue(value, action.secrets);
  const formatLine = (text: string, values: Record<string, unknown>): string =>
    [maskSecrets(text), ...formatPairs(maskSecrets(values))].join(" ");
  switch (action.module) {
    case "command":
      return formatLine(maskSecrets(action.argv).map(shellQuote).join(" "), getGuards(action));
    case "shell":
    case "raw":
      return formatLine(action.line, getGuards(action));
    case "script":
      return formatLine(`script ${action.file.name}${action.rest}`, getGuards(action));
    case "copy": {
      const { source, dest, mode, owner, group } = action;
      const name = "remote" in source ? source.remote : (source.name ?? "content");
      return formatLine(`copy ${name} to ${dest}`, { mode, owner, group });
    }
    case "async_status":
      return formatLine("async_status", { jid: action.jid, mode: action.mode });
    case "fetch":
      return formatLine(`fetch ${action.src} to ${action.dest}`, {});
    case "custom":
      return formatLine(action.name, action.args);
    case "python":
      return formatLine(String(action.settings.module_name), getDisplayedArguments(action));
    default:
      return action.module;
  }
}

/** Returns the result keys that only repeat the task's arguments. They are not stored, so readers add them. */
export function getEchoedKeys(action: Action): ModuleResult {
  if (action.module === "command") return { cmd: maskValue(action.argv, action.secrets) };
  return action.module === "shell" ? { cmd: maskValue(action.line, action.secrets) } : {};
}

function getGuards({ chdir, creates, removes }: ProcessOptions): Record<string, unknown> {
  return { chdir, creates, removes };
}

function formatPairs(values: Record<string, unknown>): string[] {
  return Object.entries(values)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${shellQuote(typeof value === "string" ? value : JSON.stringify(value))}`);
}

/**
 * Whether the job's output is input for the worker, which builds the result from it. Such output may be an entire
 * file, or contain secrets that only the result masks, so it is never stored or displayed raw.
 */
export function isOutputInternal({ module }: Action): boolean {
  return module === "setup" || module === "copy" || module === "fetch" || module === "python";
}

/** Returns the number of bytes that a worker reads per stream. A truncated module result cannot be parsed. */
export function getOutputLimit(action: Action, maxOutput: number, isRegistered = false): number {
  if (action.module === "fetch") return MAX_FETCH_BYTES;
  if (isRegistered) return MAX_REGISTERED_BYTES;
  const isResult = action.module === "python" || (action.module === "copy" && action.diff);
  return isResult ? Math.max(maxOutput, MAX_RESULT_BYTES) : maxOutput;
}
