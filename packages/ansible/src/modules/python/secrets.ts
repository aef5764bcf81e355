// From ansible-core 2.22 on, a module lists its secrets in its result, and the controller masks them.
import type { ModuleResult, Outcome } from "#core/model/outcome";
import type { Dict } from "#jinja/values/conversion";
import { maskValue } from "#jinja/values/mask";

// biome-ignore lint/suspicious/noControlCharactersInRegex: `remote/python/results.py` delimits a reference with it.
const ARGUMENT_REFERENCE = /\x01(\d+),(\d+)\x01/g;

export interface ModuleOutcome extends Outcome {
  /** Set if `result` has been masked here. A play needs the real values for its variables. Never stored. */
  unmasked?: { result: ModuleResult; secrets: string[] };
}

/** Restores the `no_log` arguments that the host replaced with offsets into `argumentsJson`. */
export function expandArgumentReferences(stdout: string, argumentsJson: string): string {
  return stdout.replace(ARGUMENT_REFERENCE, (_, start, end) =>
    argumentsJson.slice(Number(start), Number(end)),
  );
}

/** Masks in `outcome` the secrets that the module's `reply` lists. */
export function maskModuleSecrets(outcome: Outcome, reply: Dict): ModuleOutcome {
  const listed = [reply._ansible_new_secrets, reply._ansible_hostwave_secrets].flat();
  const secrets = [...new Set(listed.filter((secret) => typeof secret === "string"))];
  const { result } = outcome;
  if (secrets.length === 0 || !result) return outcome;
  return { ...outcome, result: maskValue(result, secrets), unmasked: { result, secrets } };
}

/** Returns the outcome with its real values, and the secrets that the caller must mask from now on. */
export function unmaskOutcome({ unmasked, ...outcome }: ModuleOutcome): {
  outcome: Outcome;
  secrets: string[];
} {
  if (!unmasked) return { outcome, secrets: [] };
  // `async_status` has added these to the masked result.
  const { ansible_job_id, started, finished } = outcome.result ?? {};
  const result = {
    ...unmasked.result,
    ...(ansible_job_id !== undefined && { ansible_job_id, started, finished }),
  };
  return { outcome: { ...outcome, result }, secrets: unmasked.secrets };
}
