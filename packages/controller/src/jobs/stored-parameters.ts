import { isUnsafe } from "#jinja/environment/scope";
import { Secret, type Variables } from "#jinja/values/variables";
import type { Plan } from "#playbook/plan/run-plan";
import { unpackSecrets } from "#playbook/plan/serialization";
import type { StoredRun } from "#store/runs/stored-run";

/** The values that a saved job's parameters have in a run. A play's come from its plan, as a retry can change them. */
export async function readParameters(run: StoredRun): Promise<Variables> {
  const { plan, savedJob } = await run.readSpec<Plan>();
  const parameters = savedJob?.parameters ?? {};
  if (plan.kind !== "playbook") return parameters;
  const names = Object.keys(parameters).filter((name) => Object.hasOwn(plan.extraVars, name));
  return Object.fromEntries(names.map((name) => [name, unpackSecrets(plan.extraVars[name])]));
}

/** Unwraps `!unsafe` text, and replaces each vault value with the result of `formatSecret`. */
export function unwrapParameters(values: Variables, formatSecret: (secret: Secret) => string): Variables {
  const unwrap = (value: unknown): unknown =>
    value instanceof Secret ? formatSecret(value) : isUnsafe(value) ? value.__ansible_unsafe : value;
  return Object.fromEntries(Object.entries(values).map(([name, value]) => [name, unwrap(value)]));
}

export async function readMaskedParameters(run: StoredRun): Promise<Variables> {
  return unwrapParameters(await readParameters(run), () => "(hidden)");
}
