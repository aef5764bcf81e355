import { isIP } from "node:net";

/** Stands for a host's own name in output that several hosts share. */
const HOST_PLACEHOLDER = "<host>";

const WORD = /[\p{L}\p{N}]/u;

/**
 * Replaces a host's name, and the short form that `hostname -s` prints, in every string of a value.
 * A value with neither is returned as it is.
 */
export function maskHostName<Value>(value: Value, host: string): Value {
  const dot = host.indexOf(".");
  const names = dot > 0 && !isIP(host) ? [host, host.slice(0, dot)] : [host];
  return containsName(value, names.at(-1) ?? host) ? (maskNames(value, names) as Value) : value;
}

function containsName(value: unknown, name: string): boolean {
  if (typeof value === "string") return value.includes(name);
  return (
    value !== null &&
    typeof value === "object" &&
    Object.values(value).some((item) => containsName(item, name))
  );
}

function maskNames(value: unknown, names: string[]): unknown {
  if (typeof value === "string") return names.reduce(maskWord, value);
  if (Array.isArray(value)) return value.map((item) => maskNames(item, names));
  if (value === null || typeof value !== "object") return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, maskNames(item, names)]));
}

/** Whole words only: `web1` is not in `web12`. A regular expression per host would cost far more. */
function maskWord(text: string, name: string): string {
  if (name === "") return text;
  let masked = "";
  let copied = 0;
  for (let index = text.indexOf(name); index >= 0; index = text.indexOf(name, index + name.length)) {
    if (WORD.test(text.charAt(index - 1)) || WORD.test(text.charAt(index + name.length))) continue;
    masked += text.slice(copied, index) + HOST_PLACEHOLDER;
    copied = index + name.length;
  }
  return masked + text.slice(copied);
}
