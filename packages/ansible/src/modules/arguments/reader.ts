import { parseBoolean, toData, toText } from "#jinja/values/conversion";
import { type Arguments, throwBadArguments } from "./parse.ts";

/** Reads a module's rendered arguments by type. As in Ansible, null means that an argument is absent. */
export class ArgumentReader {
  readonly #args: Arguments;

  constructor(args: Arguments) {
    this.#args = args;
  }

  getValue(name: string): unknown {
    return this.#args[name] ?? undefined;
  }

  /** Returns the argument as a string. Throws if it contains NUL, which no shell word can. */
  getString(name: string): string | undefined {
    const value = this.getValue(name);
    return value === undefined ? undefined : toShellWord(value, name);
  }

  getList(name: string): string[] | undefined {
    const value = this.getValue(name);
    if (value === undefined) return undefined;
    const items: unknown[] = Array.isArray(value) ? value : toText(value).split(",");
    return items.map((item) => toShellWord(item ?? "", name));
  }

  getNumber(name: string, defaultValue: number): number {
    const value = this.getValue(name) ?? defaultValue;
    const number = typeof value === "string" && value.trim() ? Number(value) : toData(value);
    if (typeof number === "number" && Number.isFinite(number) && number >= 0) return number;
    return throwBadArguments(`${name} must be a number, 0 or more`);
  }

  getBoolean(name: string, defaultValue: boolean): boolean {
    const text = this.getString(name);
    if (text === undefined) return defaultValue;
    return parseBoolean(text) ?? throwBadArguments(`${name} must be true or false`);
  }
}

function toShellWord(value: unknown, name: string): string {
  const text = toText(value);
  return text.includes("\0") ? throwBadArguments(`${name} cannot contain a NUL byte`) : text;
}
