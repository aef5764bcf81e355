// Runs custom modules, following Ansible's calling conventions.
import type { ModuleResult, Outcome } from "#core/model/outcome";
import { decodeCapture, isCaptureTruncated } from "#core/model/output";
import { buildCommand, toPrintfFormat } from "#core/text/shell";
import { shellQuote } from "#core/text/words";
import { toJson } from "#jinja/python/json";
import { isDict, toBoolean, toText } from "#jinja/values/conversion";
import argumentsFile from "#remote/modules/arguments-file.sh?raw";
import { ARGUMENTS_MARKER, type CustomAction } from "../model/action.ts";
import type { ScriptBuilder } from "./builder.ts";
import { buildProgramWords } from "./process.ts";
import { buildFailure, type ExitedJob } from "./result.ts";

/** A result nested deeper than this could overflow the stack of a recursive reader. */
const MAX_DEPTH = 100;

export function writeCustom(
  builder: ScriptBuilder,
  { name, file, convention, args, modes }: CustomAction,
): void {
  const allArguments = {
    ...args,
    _ansible_check_mode: modes?.checkMode ?? false,
    _ansible_diff: modes?.diff ?? false,
    _ansible_no_log: modes?.noLog ?? false,
    _ansible_module_name: name,
  };
  if (typeof convention === "string") {
    const program = buildProgramWords(builder, file, builder.attachPayload(file));
    const format = toPrintfFormat(
      Buffer.from(convention === "json" ? toJson(allArguments) : formatArgumentPairs(allArguments)),
    );
    builder.isConfidential = true;
    builder.addLine(buildCommand("hw_write_arguments", format), argumentsFile);
    builder.addLine(`exec ${program.join(" ")} "$hw_arguments"`);
    return;
  }
  // This JSON is ASCII, so its length is its size.
  const json = toJson(allArguments);
  const size = file.size + convention.markers * (json.length - ARGUMENTS_MARKER.length);
  const substituteArguments = (bytes: Buffer): Buffer =>
    Buffer.from(bytes.toString("latin1").split(ARGUMENTS_MARKER).join(json), "latin1");
  builder.addLine(
    `exec ${buildProgramWords(builder, file, builder.attachPayload({ id: file.id, size }, substituteArguments)).join(" ")}`,
  );
}

/** Shell modules source this file with `.`, so both keys and values are quoted. */
function formatArgumentPairs(args: Record<string, unknown>): string {
  return Object.entries(args)
    .map(([key, value]) => `${shellQuote(key)}=${shellQuote(toText(value))} `)
    .join("");
}

export function buildCustomOutcome({ exit, output }: ExitedJob): Outcome {
  const reply = isCaptureTruncated(output.stdout) ? undefined : extractReply(decodeCapture(output.stdout));
  if (!reply) {
    const message = isCaptureTruncated(output.stdout)
      ? `The module printed ${output.stdout.size} bytes, which is over the limit; raise --max-output.`
      : "The module did not print a JSON object; see module_stdout and module_stderr.";
    const outputKeys = {
      module_stdout: decodeCapture(output.stdout),
      module_stderr: decodeCapture(output.stderr),
    };
    return buildFailure("bad_module_output", message, { rc: exit.rc, ...outputKeys });
  }
  return convertReplyToOutcome(reply);
}

export function convertReplyToOutcome(reply: Record<string, unknown>): Outcome {
  const result = { ...coerceResultKeys(reply), changed: toBoolean(reply.changed ?? false) };
  // As in Ansible, the module's JSON decides whether it failed, and its process's exit code does not.
  if (toBoolean(reply.failed ?? (result.rc ?? 0) !== 0)) return { state: "failed", started: true, result };
  return { state: toBoolean(reply.skipped ?? false) ? "skipped" : "ok", started: true, result };
}

/** Parses the text from the first line that starts with `{` to the last line that ends with `}`. */
function extractReply(stdout: string): Record<string, unknown> | undefined {
  const lines = stdout.split("\n");
  const first = lines.findIndex((line) => line.trimStart().startsWith("{"));
  const last = lines.findLastIndex((line) => line.trimEnd().endsWith("}"));
  return first === -1 ? undefined : parseReply(lines.slice(first, last + 1).join("\n"));
}

export function parseReply(text: string): Record<string, unknown> | undefined {
  try {
    const reply: unknown = JSON.parse(text);
    return isDict(reply) && isShallow(reply, MAX_DEPTH) ? reply : undefined;
  } catch {
    return undefined;
  }
}

function isShallow(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return true;
  return levels > 0 && Object.values(value).every((item) => isShallow(item, levels - 1));
}

/** Coerces `stdout`, `stderr` and `msg` to strings, and `rc` to an integer. */
function coerceResultKeys({ rc, ...reply }: Record<string, unknown>): ModuleResult {
  for (const key of ["stdout", "stderr", "msg"].filter((key) => key in reply)) {
    if (typeof reply[key] !== "string") reply[key] = reply[key] === null ? "" : JSON.stringify(reply[key]);
  }
  return rc == null ? reply : { ...reply, rc: Number.isInteger(Number(rc)) ? Number(rc) : 1 };
}
