import { type Arguments, PyFunction, throwTemplateError } from "./types.ts";

export type Callable<Subject = unknown> = (subject: Subject, args: Arguments) => unknown;

/**
 * Creates callables from a table that is keyed by signature. `"default d(default_value, boolean)"` declares
 * two names and two parameters, which a template may also pass by keyword. A parameter is required unless the
 * function gives it a default.
 */
export function defineCallables<Subject = unknown>(
  table: Record<string, (subject: Subject, ...args: unknown[]) => unknown>,
): Record<string, Callable<Subject>> {
  const entries = Object.entries(table).flatMap(([signature, run]) => {
    const [names = "", list = ""] = signature.split(/[()]/);
    const parameters = list ? list.split(", ") : [];
    const callable: Callable<Subject> = (subject, { positional, named }) => {
      if (positional.length > parameters.length) throwTemplateError(`too many arguments for ${signature}`);
      const args = [...positional];
      for (const [name, value] of Object.entries(named)) {
        if (!parameters.includes(name)) throwTemplateError(`${signature} has no argument "${name}"`);
        args[parameters.indexOf(name)] = value;
      }
      const missing = parameters.find((_, index) => index < run.length - 1 && args[index] === undefined);
      return missing
        ? throwTemplateError(`${signature} needs the argument "${missing}"`)
        : run(subject, ...args);
    };
    return names.split(" ").map((name) => [name, callable]);
  });
  return Object.fromEntries(entries);
}

/** Returns `table[name]`, ignoring properties that are inherited from `Object.prototype`. */
export function getOwnEntry<Entry>(table: Readonly<Record<string, Entry>>, name: string): Entry | undefined {
  return Object.hasOwn(table, name) ? table[name] : undefined;
}

export function boundMethod<Subject>(
  methods: Record<string, Callable<Subject>>,
  subject: Subject,
  name: string,
): PyFunction | undefined {
  const method = getOwnEntry(methods, name);
  return method && new PyFunction((args) => method(subject, args));
}
