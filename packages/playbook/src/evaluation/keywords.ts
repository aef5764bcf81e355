import { ArgumentReader } from "#ansible/modules/arguments/reader";
import { evaluateCondition, renderText, renderValue } from "#ansible/templating/render";
import { HostwaveError } from "#core/errors";
import type { Scope } from "#jinja/environment/scope";
import { toText } from "#jinja/values/conversion";
import type { Condition } from "../plan/playbook-plan.ts";

export function renderBoolean(keyword: string, unrendered: unknown, scope: Scope): boolean | undefined {
  const value = renderValue(unrendered, scope);
  return value == null ? undefined : parseBooleanKeyword(keyword, value);
}

export function renderNumber(keyword: string, unrendered: unknown, scope: Scope): number | undefined {
  const value = renderValue(unrendered, scope);
  return value == null ? undefined : parseNumberKeyword(keyword, value);
}

export function renderString(unrendered: unknown, scope: Scope): string | undefined {
  return toText(renderValue(unrendered, scope) ?? "") || undefined;
}

export function findFalseCondition(conditions: readonly Condition[], scope: Scope): Condition | undefined {
  return conditions.find((condition) => !evaluateCondition(condition, scope));
}

export function areConditionsTrue(conditions: readonly Condition[], scope: Scope): boolean {
  return findFalseCondition(conditions, scope) === undefined;
}

export function parseBooleanKeyword(keyword: string, value: unknown): boolean {
  return new ArgumentReader({ [keyword]: value }).getBoolean(keyword, false);
}

export function parseNumberKeyword(keyword: string, value: unknown): number {
  return new ArgumentReader({ [keyword]: value ?? "" }).getNumber(keyword, 0);
}

/** The maximum value of `-B`. */
const MAX_TIME_LIMIT_SECONDS = 365 * 86_400;

/** Seconds, where 0 means no limit. */
export function parseTimeLimit(keyword: string, value: unknown): number {
  const seconds = parseNumberKeyword(keyword, value);
  if (seconds === 0 || (seconds >= 0.01 && seconds <= MAX_TIME_LIMIT_SECONDS)) return seconds;
  throw new HostwaveError(
    "bad_arguments",
    `${keyword} must be 0, or from 0.01 to ${MAX_TIME_LIMIT_SECONDS} seconds`,
  );
}

export function renderTimeLimit(keyword: string, unrendered: unknown, scope: Scope): number | undefined {
  const value = renderValue(unrendered, scope);
  return value == null ? undefined : parseTimeLimit(keyword, value);
}

/** Renders `name`, or returns it unrendered if its template fails. */
export function renderDisplayName(name: string, scope: Scope): string {
  try {
    return renderText(name, scope);
  } catch (error) {
    if (error instanceof HostwaveError) return name;
    throw error;
  }
}
