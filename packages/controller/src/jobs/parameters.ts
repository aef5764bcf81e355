import { z } from "zod";
import { UsageError } from "#core/errors";
import { runWithCpuBudget } from "#core/time/cpu-budget";
import { toUnsafeText } from "#jinja/environment/scope";
import type { JobParameter, ParameterValue } from "../api/jobs.ts";

const MAX_TEXT_LENGTH = 4096;
/** A value on which the pattern backtracks for longer than this does not match, and must not hang the server. */
const PATTERN_TIMEOUT_MILLIS = 500;
const BOOLEANS = new Map([
  ["true", true],
  ["yes", true],
  ["false", false],
  ["no", false],
]);

const value = z.union([z.string(), z.number(), z.boolean()]);

const parameter = z
  .strictObject({
    type: z.enum(["string", "boolean", "integer", "number"]),
    description: z.string().optional(),
    default: value.optional(),
    pattern: z.string().refine(isRegularExpression, "it is not a regular expression").optional(),
    choices: z.array(value).min(1).optional(),
    min: z.number().optional(),
    max: z.number().optional(),
  })
  .superRefine((declared, context) => {
    if (declared.type === "string" && declared.pattern === undefined && !declared.choices)
      context.addIssue("a string needs a pattern or choices, since it may end up in a command");
    else if (declared.default !== undefined && isRegularExpression(declared.pattern ?? "")) {
      if (!isValidValue(declared, declared.default))
        context.addIssue(`its default must be ${describeExpectedValue(declared)}`);
    }
  });

export const parametersSchema = z.record(z.string(), parameter).superRefine((declared, context) => {
  for (const name of Object.keys(declared)) {
    if (!/^[a-z]\w*$/i.test(name)) context.addIssue(`${JSON.stringify(name)} cannot name a variable`);
    if (/^(ansible|hostwave)_/.test(name))
      context.addIssue(`${name} could change the login or the rollout, so it cannot be a parameter`);
  }
});

/**
 * Validates `provided` and returns it as extra variables. Strings are marked `!unsafe`, so they are never
 * templated.
 */
export function toExtraVariables(
  declared: Record<string, JobParameter>,
  provided: Record<string, unknown>,
): Record<string, unknown> {
  const entries = Object.entries(provided).map(([name, raw]) => {
    const parameter = Object.hasOwn(declared, name) ? declared[name] : undefined;
    if (!parameter) {
      const known = Object.keys(declared).join(", ") || "none";
      throw new UsageError(`the job has no parameter named ${JSON.stringify(name)}. It has ${known}.`);
    }
    const value = typeof raw === "string" ? parseParameter(parameter, raw) : raw;
    if (!isValidValue(parameter, value))
      throw new UsageError(`the parameter ${name} must be ${describeExpectedValue(parameter)}.`);
    return [name, typeof value === "string" ? toUnsafeText(value) : value];
  });
  return Object.fromEntries(entries);
}

export function withDefaults(
  declared: Record<string, JobParameter>,
  provided: Record<string, unknown>,
): Record<string, unknown> {
  const defaults = Object.entries(declared).map(([name, parameter]) => {
    if (parameter.default === undefined && !Object.hasOwn(provided, name))
      throw new UsageError(
        `the parameter ${name} has no default. Give it as ${describeExpectedValue(parameter)}.`,
      );
    return [name, parameter.default];
  });
  return { ...Object.fromEntries(defaults), ...provided };
}

function parseParameter({ type }: JobParameter, text: string): ParameterValue {
  if (type === "string") return text;
  if (type === "boolean") return BOOLEANS.get(text.toLowerCase()) ?? text;
  return /^-?\d+(\.\d+)?$/.test(text) ? Number(text) : text;
}

function isValidValue(
  { type, pattern, choices, min = -Infinity, max = Infinity }: JobParameter,
  value: unknown,
): boolean {
  if (choices && !choices.includes(value as ParameterValue)) return false;
  if (type === "boolean") return typeof value === "boolean";
  if (type === "string") {
    if (typeof value !== "string" || value.length > MAX_TEXT_LENGTH) return false;
    if (pattern === undefined) return true;
    return (
      runWithCpuBudget(PATTERN_TIMEOUT_MILLIS, () => new RegExp(`^(?:${pattern})$`).test(value))?.result ??
      false
    );
  }
  const isNumber = type === "integer" ? Number.isSafeInteger : Number.isFinite;
  return typeof value === "number" && isNumber(value) && value >= min && value <= max;
}

function describeExpectedValue({ type, pattern, choices, min, max }: JobParameter): string {
  if (choices) return `one of ${choices.map((choice) => JSON.stringify(choice)).join(", ")}`;
  if (type === "boolean") return "true or false";
  if (type === "string") return `text that matches ${pattern} as a whole`;
  const range = `${min === undefined ? "" : ` from ${min}`}${max === undefined ? "" : ` up to ${max}`}`;
  return `${type === "integer" ? "an integer" : "a number"}${range}`;
}

function isRegularExpression(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern));
  } catch {
    return false;
  }
}
