// command, shell, raw and script.

import { splitFirstWord, splitWords } from "#core/text/words";
import { isTemplate } from "#jinja/environment/scope";
import { toText } from "#jinja/values/conversion";
import { throwBadArguments } from "../arguments/parse.ts";
import type { ArgumentReader } from "../arguments/reader.ts";
import type { Payload, ProcessAction, ProcessOptions } from "../model/action.ts";
import {
  type BuiltinAction,
  type Call,
  type CallStep,
  completeCall,
  createMainJob,
  skipCall,
} from "../model/call.ts";
import { buildCheckModeOutcome } from "../scripts/process.ts";
import { findRegularFile, getUploadPayload, toFileUses } from "./files/sources.ts";

const GUARD_PARAMETERS = ["chdir", "creates", "removes"];
/** `warn` has done nothing since Ansible 2.14, and many roles still pass it. */
const COMMON_PARAMETERS = [
  "cmd",
  ...GUARD_PARAMETERS,
  "stdin",
  "stdin_add_newline",
  "strip_empty_ends",
  "executable",
  "warn",
];

export const command: BuiltinAction = {
  parameters: [...COMMON_PARAMETERS, "argv", "expand_argument_vars"],
  requiredArguments: [["cmd", "argv"]],
  freeForm: true,
  isHostIndependent: true,
  begin: (call) => beginProcess(buildCommandAction(call.options), call),
};

export const shell: BuiltinAction = {
  parameters: [...COMMON_PARAMETERS, "expand_argument_vars"],
  requiredArguments: [["cmd"]],
  freeForm: true,
  isHostIndependent: true,
  begin: (call) => beginProcess(buildShellAction("shell", call.options), call),
};

export const raw: BuiltinAction = {
  parameters: COMMON_PARAMETERS,
  requiredArguments: [["cmd"]],
  freeForm: true,
  isHostIndependent: true,
  begin: (call) => beginProcess(buildShellAction("raw", call.options), call),
};

export const script: BuiltinAction = {
  parameters: ["cmd", ...GUARD_PARAMETERS, "executable", "decrypt"],
  requiredArguments: [["cmd"]],
  freeForm: true,
  isHostIndependent: true,
  listFileUses: ({ cmd }) =>
    toFileUses(cmd).map(({ path, kind }) => ({ path: extractScriptPath(path), kind })),
  begin(call) {
    const path = findRegularFile(splitFirstWord(readCommandLine(call.options))[0], "files", call);
    return beginProcess(buildScriptAction(call.options, getUploadPayload(path, call)), call);
  },
};

function buildCommandAction(options: ArgumentReader): ProcessAction {
  const argv = options.getList("argv") ?? splitWords(readCommandLine(options));
  if (!argv[0]) throwBadArguments("no command given");
  const expand = options.getBoolean("expand_argument_vars", true);
  return { module: "command", argv, expand, ...readProcessOptions(options, true) };
}

function buildShellAction(module: "shell" | "raw", options: ArgumentReader): ProcessAction {
  const executable = options.getString("executable") || undefined;
  return {
    module,
    line: readCommandLine(options),
    executable,
    ...readProcessOptions(options, module === "shell"),
  };
}

function buildScriptAction(options: ArgumentReader, file: Payload): ProcessAction {
  const executable = options.getString("executable");
  return {
    module: "script",
    file,
    executableWords: executable?.trim() ? splitWords(executable) : undefined,
    checksGuardsFirst: options.getString("chdir") ? true : undefined,
    rest: splitFirstWord(readCommandLine(options))[1],
    ...readProcessOptions(options, false),
  };
}

/** In check mode the command does not start, but `creates` and `removes` still determine whether it would. */
function beginProcess(action: ProcessAction, { checkMode }: Call): CallStep<undefined> {
  if (!checkMode) return createMainJob(action);
  if (action.creates || action.removes) return createMainJob({ ...action, checkMode });
  if (action.module === "command" || action.module === "shell")
    return { ...completeCall(buildCheckModeOutcome(action)), skippedAction: action };
  return skipCall("Check mode is not supported for this task.");
}

/** Returns the first word of the unrendered `line`, whose template tags may contain spaces. */
function extractScriptPath(line: string): string {
  const [word = ""] = /^(?:\{\{.*?\}\}|\{%.*?%\}|"[^"]*"|'[^']*'|\\.|\S)+/s.exec(line.trimStart()) ?? [];
  return isTemplate(word) ? word.replace(/^(["'])(.*)\1$/s, "$2") : splitFirstWord(word)[0];
}

function readCommandLine(options: ArgumentReader): string {
  const line = options.getString("cmd");
  return line?.trim() ? line : throwBadArguments("no command given");
}

function readProcessOptions(options: ArgumentReader, trim: boolean): ProcessOptions {
  const stdin = toText(options.getValue("stdin") ?? "");
  const newline = options.getBoolean("stdin_add_newline", true) ? "\n" : "";
  return {
    chdir: options.getString("chdir") || undefined,
    creates: options.getString("creates") || undefined,
    removes: options.getString("removes") || undefined,
    stdin: stdin ? stdin + newline : undefined,
    trim: options.getBoolean("strip_empty_ends", trim),
  };
}
