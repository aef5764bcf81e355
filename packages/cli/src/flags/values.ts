// Parsers for flag values. Commander prefixes each error message with the flag's name and value.
import { InvalidArgumentError } from "commander";
import type { Amount } from "#controller/api/options";
import { parseDuration } from "#core/time/duration";

const BYTES_PER_UNIT: Record<string, number> = { "": 1, k: 2 ** 10, m: 2 ** 20, g: 2 ** 30 };

function throwInvalidValue(expectedValue: string): never {
  throw new InvalidArgumentError(`Give ${expectedValue}.`);
}

export function parseSeconds(text: string): number {
  return (
    parseDuration(text) ?? throwInvalidValue("seconds that are not negative, such as 90, 0.5, 10m or 2h")
  );
}

export function parseBytes(text: string): number {
  const [, number, unit = ""] = /^(\d+\.?\d*)(?:([kmg])i?)?b?$/.exec(text.toLowerCase()) ?? [];
  const value = Math.floor(Number(number) * (BYTES_PER_UNIT[unit] ?? 1));
  return Number.isSafeInteger(value) && value > 0
    ? value
    : throwInvalidValue("a size above 0, such as 4096, 64K or 1M");
}

export function parseCount(text: string): number {
  return /^\d{1,15}$/.test(text) ? Number(text) : throwInvalidValue("an integer, 0 or more");
}

export function parsePositiveCount(text: string): number {
  return /^\d{1,15}$/.test(text) && Number(text) > 0 ? Number(text) : throwInvalidValue("a positive integer");
}

/** A number of hosts or a percentage; undefined when it is neither. */
function tryParseAmount(text: string, { mayBeZero }: { mayBeZero: boolean }): Amount | undefined {
  const size = Number.parseFloat(text);
  if (size === 0 && !mayBeZero) return undefined;
  if (/^\d{1,15}$/.test(text)) return size;
  return /^\d+(\.\d+)?%$/.test(text) && size <= 100 ? text : undefined;
}

export function parseAmount(text: string): Amount {
  return (
    tryParseAmount(text, { mayBeZero: false }) ??
    throwInvalidValue("a positive integer, or a percentage up to 100%")
  );
}

export function parseAmountOrZero(text: string): Amount {
  return (
    tryParseAmount(text, { mayBeZero: true }) ??
    throwInvalidValue("an integer, or a percentage from 0% to 100%")
  );
}

export function parseAmounts(text: string): Amount[] {
  return text
    .split(",")
    .map(
      (item) =>
        tryParseAmount(item.trim(), { mayBeZero: false }) ??
        throwInvalidValue("positive integers or percentages up to 100%, such as 1,10%,100%"),
    );
}

/** `VAR=N`, added to those given before. */
export function collectLimitsPerVariable(
  text: string,
  previous: Record<string, number> = {},
): Record<string, number> {
  const [, name, limit] = /^([^=\s]+)=0*([1-9]\d{0,14})$/.exec(text) ?? [];
  if (name === undefined) throwInvalidValue("a host variable and a positive integer, such as rack=1");
  return { ...previous, [name]: Number(limit) };
}

export function collectValues(text: string, previous: string[] = []): string[] {
  return [...previous, text];
}

/** An empty value is most often an unset shell variable, and must not read as "no restriction". */
export function parseNonEmpty(text: string): string {
  return text.trim() === "" ? throwInvalidValue("a value that is not empty") : text;
}

/** Reads `a,b`, and adds to what the flag was given before. */
export function createChoiceListParser<Choice extends string>(choices: readonly Choice[]) {
  const choose = (item: string): Choice =>
    choices.find((choice) => choice === item.trim()) ?? throwInvalidValue(`any of ${choices.join(", ")}`);
  return (text: string, previous: Choice[] = []): Choice[] => [...previous, ...text.split(",").map(choose)];
}

export function parseRegularExpression(text: string): RegExp {
  try {
    return new RegExp(text, "m");
  } catch {
    return throwInvalidValue(
      "a regular expression; put \\ before any of ( ) [ ] * + ? that is meant as text",
    );
  }
}
