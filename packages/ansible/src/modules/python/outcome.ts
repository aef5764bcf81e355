import { decodeCapture, isCaptureTruncated } from "#core/model/output";
import { type Dict, isDict } from "#jinja/values/conversion";
import type { PythonAction } from "../model/python-action.ts";
import { convertReplyToOutcome, parseReply } from "../scripts/custom.ts";
import type { ExitedJob } from "../scripts/result.ts";
import {
  buildCacheDamagedFailure,
  buildNoPythonFailure,
  buildNoResultFailure,
  buildRunnerFailure,
} from "./failures.ts";
import { expandArgumentReferences, type ModuleOutcome, maskModuleSecrets } from "./secrets.ts";

/** The maximum number of output lines that are tried as the JSON result. */
const MAX_CANDIDATE_LINES = 20;

export function buildPythonOutcome(action: PythonAction, exitedJob: ExitedJob): ModuleOutcome {
  const { exit, output } = exitedJob;
  if (exit.notes.includes("no_python")) return buildNoPythonFailure(action);
  if (exit.notes.includes("no_runner")) return buildCacheDamagedFailure("a file");
  const stdout = isCaptureTruncated(output.stdout) ? "" : decodeCapture(output.stdout).trim();
  const { reply, extraByteCount } = extractReply(expandArgumentReferences(stdout, action.args));
  if (!reply) return buildNoResultFailure(action, exitedJob);
  if ("_hostwave_error" in reply) return buildRunnerFailure(action, reply);

  const result = normalizeMessages(reply);
  // The extra output is not included, because the module has not masked its secrets in it.
  if (extraByteCount > 0) {
    const warning = `The module printed ${extraByteCount} bytes besides its result, which were ignored. Look for a stray print in it, or in the start-up files of the host's Python.`;
    result.warnings = [...toList(result.warnings), warning];
  }
  const python = exit.notes.findLast((note) => note.startsWith("python "))?.slice("python ".length);
  if (action.fullName === "ansible.builtin.setup" && "candidates" in action.interpreter && python) {
    if (isDict(result.ansible_facts)) result.ansible_facts.discovered_interpreter_python = python;
  }
  return maskModuleSecrets(convertReplyToOutcome(result), reply);
}

/** `exit_json` prints one line. Other text may come before and after it, even text that looks like JSON. */
function extractReply(stdout: string): { reply?: Dict; extraByteCount: number } {
  const entireReply = parseReply(stdout);
  if (entireReply) return { reply: entireReply, extraByteCount: 0 };
  const lines = stdout.split("\n").filter((line) => line.startsWith("{"));
  const isResult = (line: string): boolean =>
    line.includes('"invocation": ') || /_hostwave_(error|secrets)/.test(line);
  const block = stdout.slice(Math.max(0, stdout.search(/^\{/m)), stdout.lastIndexOf("}") + 1);
  for (const text of [
    ...lines.filter(isResult).slice(0, MAX_CANDIDATE_LINES),
    block,
    ...lines.slice(-MAX_CANDIDATE_LINES).reverse(),
  ]) {
    const reply = parseReply(text);
    if (reply) return { reply, extraByteCount: Buffer.byteLength(stdout) - Buffer.byteLength(text) };
  }
  return { extraByteCount: 0 };
}

/** Converts `reply` to the keys that a play sees. Since ansible-core 2.19, modules wrap their messages in events. */
function normalizeMessages(reply: Dict): Dict {
  const { invocation: _, warnings, deprecations, exception, ...rest } = reply;
  const result = Object.fromEntries(Object.entries(rest).filter(([key]) => !key.startsWith("_ansible_")));
  // Ansible creates `remote_tmp` before the module runs, unless it is pipelining, so this warning is dropped.
  const warningMessages = toList(warnings)
    .map(formatEventMessage)
    .filter((text) => !/^Module remote_tmp .* did not exist/.test(String(text)));
  if (warningMessages.length > 0) result.warnings = warningMessages;
  if (toList(deprecations).length > 0) result.deprecations = toList(deprecations).map(normalizeDeprecation);
  if (exception != null) result.exception = formatEventMessage(exception);
  return result;
}

function toList(value: unknown): unknown[] {
  return value == null ? [] : [value].flat();
}

/** The text of an event, with that of its causes. */
function formatEventMessage(value: unknown): unknown {
  if (!isDict(value) || !isDict(value.event)) return value;
  const { msg, chain } = value.event;
  return isDict(chain) ? `${msg}: ${formatEventMessage(chain)}` : msg;
}

function normalizeDeprecation(value: unknown): unknown {
  if (!isDict(value) || !isDict(value.event)) return value;
  const { version, date, deprecator } = value;
  const collection_name = isDict(deprecator) ? deprecator.resolved_name : null;
  return { msg: value.event.msg, ...(date ? { date } : { version: version ?? null }), collection_name };
}
