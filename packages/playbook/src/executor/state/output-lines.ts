// The journal omits `stdout_lines` and `stderr_lines` of a long output. They would double its size, and
// splitting or copying millions of lines takes seconds.
import { streams } from "#core/model/output";
import { deriveOutputLines, isDerivedFrom } from "#core/text/words";
import { type Dict, isDict, mapValues } from "#jinja/values/conversion";

const MIN_OMITTED_LENGTH = 64 * 1024;
const OMITTED_KEY = "__hostwave_omitted_lines";

/** Returns a copy of `value` in which a marker replaces each long list of lines that `addOutputLines` derived. */
export function omitOutputLines<Value>(value: Value): Value {
  if (Array.isArray(value)) return value.map(omitOutputLines) as Value;
  if (!isDict(value)) return value;
  const copy: Dict = { ...value };
  for (const [key, output] of listLongOutputs(value)) {
    if (isDerivedFrom(value[key], output)) copy[key] = { [OMITTED_KEY]: true };
  }
  return mapValues(copy, omitOutputLines) as Value;
}

/** Replaces each marker in `value`, in place, with a getter that splits the output when it is first read. */
export function restoreOutputLines(value: unknown): void {
  if (typeof value !== "object" || value === null) return;
  for (const item of Object.values(value)) restoreOutputLines(item);
  if (!isDict(value)) return;
  for (const [key, output] of listLongOutputs(value)) {
    const marker = value[key];
    if (!isDict(marker) || !(OMITTED_KEY in marker)) continue;
    let lines: string[] | undefined;
    Object.defineProperty(value, key, { get: () => (lines ??= deriveOutputLines(output)) });
  }
}

function listLongOutputs(result: Dict): [linesKey: string, output: string][] {
  return streams.flatMap((stream): [string, string][] => {
    const output = result[stream];
    return typeof output === "string" && output.length >= MIN_OMITTED_LENGTH
      ? [[`${stream}_lines`, output]]
      : [];
  });
}
