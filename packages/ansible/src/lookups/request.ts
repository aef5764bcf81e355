import { stripQuotes } from "#core/text/shell";
import type { LookupRequest } from "#jinja/environment/context";
import { type Dict, parseBoolean, toBoolean, toText } from "#jinja/values/conversion";
import { throwTemplateError } from "#jinja/values/types";

export type Lookup = (request: LookupRequest) => unknown[];

/**
 * Splits a term such as `key file=a.ini section=db` into its positional words and its options, which must be
 * in `knownOptions`.
 */
export function splitTerm(term: unknown, knownOptions: string[]): [words: string, options: Dict] {
  const options: Dict = {};
  const words = toText(term).replace(
    /(?:^|\s+)(\w+)=("[^"]*"|'[^']*'|\S*)/g,
    (_, name: string, value: string) => {
      if (!knownOptions.includes(name))
        throwTemplateError(`the lookup has no option ${name}; it has ${knownOptions.join(", ")}`);
      options[name] = stripQuotes(value);
      return "";
    },
  );
  return [words.trim(), options];
}

/** Interprets a boolean option, which may be a string such as `yes`. */
export function isEnabled(value: unknown): boolean {
  return typeof value === "string" ? parseBoolean(value) === true : toBoolean(value);
}
