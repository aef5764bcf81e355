import type { Outcome } from "#core/model/outcome";

/** This message is omitted, because the exit code is displayed next to it. */
const REDUNDANT_MESSAGE = "non-zero return code";
/** Result keys that are displayed separately. */
const FLAGS = ["changed", "failed", "skipped", "diff"];
const MAX_LABEL_LENGTH = 200;

/**
 * Returns an outcome's message. For a module without stdout, such as `debug`, it falls back to the whole
 * result.
 */
export function getOutcomeMessage({ result = {}, error }: Pick<Outcome, "result" | "error">): string {
  const rest = Object.entries(result).filter(([key]) => !FLAGS.includes(key));
  const fallback = "stdout" in result || rest.length === 0 ? "" : Object.fromEntries(rest);
  const message = error?.message ?? result.msg ?? fallback;
  if (typeof message !== "string") return JSON.stringify(message, undefined, 2);
  return message === REDUNDANT_MESSAGE ? "" : message;
}

/** A loop's item, as one short line. */
export function formatItemLabel(item: unknown): string {
  if (item === null) return "(hidden)";
  return (typeof item === "string" ? item : JSON.stringify(item)).slice(0, MAX_LABEL_LENGTH);
}
