import { toList, toText } from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { checkLength, omit, requireDefined } from "../values/types.ts";

/**
 * Converts a value as Ansible does before concatenating it with text: tuples become lists, and `omit` entries
 * are removed.
 */
function toPrintable(value: unknown): unknown {
  if (Array.isArray(value))
    return toList(value)
      .filter((item) => item !== omit)
      .map(toPrintable);
  if (!(value instanceof PyDict)) return value;
  return new PyDict(
    value.entries().flatMap(([key, item]) => (item === omit ? [] : [[key, toPrintable(item)]])),
  );
}

/** What a template, a macro or a `set` block has printed. */
export class Output {
  readonly #parts: unknown[] = [];

  write(value: unknown): void {
    if (requireDefined(value) !== null) checkLength(this.#parts.push(value));
  }

  /**
   * None if nothing was written, the value itself if one was written, and otherwise the concatenated text.
   */
  get value(): unknown {
    if (this.#parts.length <= 1) return this.#parts[0] ?? null;
    return this.#parts.map((part) => (part === omit ? "" : toText(toPrintable(part)))).join("");
  }
}
