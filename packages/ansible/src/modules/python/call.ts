import { splitWords } from "#core/text/words";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import type { Scope } from "#jinja/environment/scope";
import { toJson } from "#jinja/python/json";
import { toData, toText } from "#jinja/values/conversion";
import { evaluateExpression } from "../../templating/render.ts";
import type { Arguments } from "../arguments/parse.ts";
import type { ArgumentFile, PythonAction, PythonCode } from "../model/python-action.ts";

export interface PythonCall {
  scope: Scope;
  checkMode: boolean;
  diff: boolean;
  noLog: boolean;
  verbosity: number;
  files?: ArgumentFile[];
}

/** `args` are rendered. */
export function buildPythonAction(code: PythonCode, args: Arguments, call: PythonCall): PythonAction {
  const readVariable = (name: string): unknown =>
    toData(evaluateExpression(`${name} | default(none)`, call.scope)) ?? undefined;
  const { fullName, importName, bundles, oldestHostPython } = code;
  const configuredInterpreter = toText(
    readVariable("ansible_python_interpreter") || code.interpreter || "auto",
  );
  const candidates = [readVariable("ansible_interpreter_python_fallback") ?? code.hostPythons]
    .flat()
    .map(toText);
  return {
    module: "python",
    fullName,
    importName,
    bundles,
    oldestHostPython,
    interpreter: /^auto(_legacy)?(_silent)?$/.test(configuredInterpreter)
      ? { candidates }
      : { words: splitWords(configuredInterpreter) },
    args: toJson(args),
    settings: {
      check_mode: call.checkMode,
      diff: call.diff,
      no_log: call.noLog,
      verbosity: call.verbosity,
      version: code.ansibleVersion,
      module_name: stripBuiltinPrefix(fullName),
      remote_tmp: readVariable("ansible_remote_tmp") ?? code.remoteTmp ?? "~/.ansible/tmp",
      shell_executable: readVariable("ansible_shell_executable") ?? "/bin/sh",
      syslog_facility: readVariable("ansible_syslog_facility") ?? "LOG_USER",
    },
    ...(call.files && {
      files: call.files.map(({ source: { id, size }, ...file }) => ({ ...file, source: { id, size } })),
    }),
  };
}

/** Returns `action` for another module, keeping the interpreter and modes. It needs no host variables. */
export function withModule(action: PythonAction, code: PythonCode, args: Arguments): PythonAction {
  const { fullName, importName, bundles } = code;
  const settings = { ...action.settings, module_name: stripBuiltinPrefix(fullName) };
  return { ...action, fullName, importName, bundles, settings, args: toJson(args) };
}
