import type { Outcome } from "#core/model/outcome";
import { maskOutcome } from "#jinja/values/mask";

const CENSORED = "hidden by no_log";

/** Keys that repeat the task's arguments, are only input for later steps, or are derived from other keys. */
const OMITTED_KEYS = new Set([
  "cmd",
  "false_condition",
  "ansible_facts",
  "invocation",
  "stdout_lines",
  "stderr_lines",
]);

/** Returns the part of an outcome that may be stored unencrypted. */
export function redactOutcome(
  { result, error, ...rest }: Outcome,
  secrets: Set<string>,
  hidden = false,
): Outcome {
  if (hidden) {
    // A connection error contains no task data, so `no_log` does not hide it.
    const isUnreachable = rest.state === "unreachable" || rest.state === "unknown";
    const redactedError = error && (isUnreachable ? error : { code: error.code, message: CENSORED });
    return {
      ...rest,
      result: { changed: result?.changed ?? false, censored: CENSORED },
      ...(redactedError && { error: redactedError }),
    };
  }
  const keys = Object.entries(result ?? {}).filter(([key]) => !OMITTED_KEYS.has(key));
  return maskOutcome(
    { ...rest, ...(result && { result: Object.fromEntries(keys) }), ...(error && { error }) },
    secrets,
  );
}
