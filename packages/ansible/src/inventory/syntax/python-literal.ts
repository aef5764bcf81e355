import { toNumberOrDigits } from "#jinja/formats/yaml-scalars";
import { decodeEscapes, hasMalformedEscape } from "#jinja/values/escapes";
import { type IntegralFloat, toFloat } from "#jinja/values/types";
import { type Mapping, setKey } from "../../yaml/values.ts";

const DIGITS = String.raw`\d(?:_?\d)*`;
const EXPONENT = `e[-+]?${DIGITS}`;
const FLOAT = new RegExp(
  String.raw`(?:${DIGITS}\.(?:${DIGITS})?|\.${DIGITS})(?:${EXPONENT})?|${DIGITS}${EXPONENT}`,
  "iy",
);
const INTEGER = /0x(?:_?[\da-f])+|0o(?:_?[0-7])+|0b(?:_?[01])+|[1-9](?:_?\d)*|0(?:_?0)*/iy;
const STRING = /(rb|br|[rbu])?(?:("""|''')((?:\\.|[^\\])*?)\2|(["'])((?:\\.|[^\\])*?)\4)/isy;
const CONSTANT = /(?:True|False|None)\b/y;
const MAY_BE_LITERAL = /^\s*(?:[-+.\d'"[({]|True|False|None|[rbuRBU]{1,2}['"])/;
const MAX_DEPTH = 200;

/**
 * Thrown instead of an `Error`, to avoid a stack trace: most values that begin like a literal, such as
 * 10.0.0.1, are not one.
 */
const NOT_A_LITERAL = Symbol("not a literal");

/** Parses an INI value as a Python literal. Returns `text` unchanged if it is not one. */
export function parsePythonLiteral(text: string): unknown {
  if (!MAY_BE_LITERAL.test(text) || /^\d+\.\d+\.\d/.test(text)) return text;
  try {
    return new LiteralReader(text).parse();
  } catch (error) {
    if (error === NOT_A_LITERAL) return text;
    throw error;
  }
}

class LiteralReader {
  readonly #text: string;
  #offset = 0;

  constructor(text: string) {
    this.#text = text;
  }

  parse(): unknown {
    return this.#parseTupleOrValue("", 0);
  }

  #parseTupleOrValue(close: string, depth: number): unknown {
    const first = this.#parseValue(depth);
    return this.#accept(close)
      ? first
      : this.#parseRemainingItems([first], close, () => this.#parseValue(depth));
  }

  /** The items after the first, up to the closing bracket. A last comma is allowed. */
  #parseRemainingItems<T>(items: T[], close: string, item: () => T): T[] {
    while (!this.#accept(close)) {
      if (!this.#accept(",")) throw NOT_A_LITERAL;
      if (this.#accept(close)) break;
      items.push(item());
    }
    return items;
  }

  #parseValue(depth: number): unknown {
    if (depth > MAX_DEPTH) throw NOT_A_LITERAL;
    const item = (): unknown => this.#parseValue(depth + 1);
    if (this.#accept("[")) return this.#accept("]") ? [] : this.#parseRemainingItems([item()], "]", item);
    if (this.#accept("(")) return this.#accept(")") ? [] : this.#parseTupleOrValue(")", depth + 1);
    if (this.#accept("{")) return this.#accept("}") ? {} : this.#parseDictOrSet(item);
    const constant = this.#match(CONSTANT)?.[0];
    if (constant) return constant === "None" ? null : constant === "True";
    return this.#parseStrings() ?? this.#parseNumber();
  }

  #parseDictOrSet(item: () => unknown): unknown {
    const first = item();
    if (!this.#accept(":")) return [...new Set(this.#parseRemainingItems([first], "}", item))];
    const pair = (): unknown[] => {
      const key = item();
      if (!this.#accept(":")) throw NOT_A_LITERAL;
      return [key, item()];
    };
    const mapping: Mapping = {};
    for (const [key, value] of this.#parseRemainingItems([[first, item()]], "}", pair))
      setKey(mapping, String(key), value);
    return mapping;
  }

  /** Adjacent string literals are concatenated. */
  #parseStrings(): string | undefined {
    let joined: string | undefined;
    for (let match = this.#match(STRING); match; match = this.#match(STRING)) {
      const body = match[3] ?? match[5] ?? "";
      const isRaw = /r/i.test(match[1] ?? "");
      if (!isRaw && hasMalformedEscape(body)) throw NOT_A_LITERAL;
      joined = (joined ?? "") + (isRaw ? body : decodeEscapes(body));
    }
    return joined;
  }

  #parseNumber(): number | IntegralFloat | string {
    const negative = this.#accept("-");
    if (!negative) this.#accept("+");
    const real = Number(this.#match(FLOAT)?.[0].replaceAll("_", ""));
    if (Number.isFinite(real)) return toFloat(negative ? -real : real);
    const digits = Number.isNaN(real) && this.#match(INTEGER)?.[0].replaceAll("_", "");
    if (!digits) throw NOT_A_LITERAL;
    return toNumberOrDigits(negative ? -BigInt(digits) : BigInt(digits));
  }

  #match(token: RegExp): RegExpExecArray | null {
    this.#skipSpace();
    token.lastIndex = this.#offset;
    const match = token.exec(this.#text);
    if (match) this.#offset = token.lastIndex;
    return match;
  }

  /** Consumes `character` if it is next. The empty string matches the end of the text, or a comment. */
  #accept(character: string): boolean {
    this.#skipSpace();
    const next = this.#text.charAt(this.#offset);
    if ((next === "#" ? "" : next) !== character) return false;
    this.#offset += character.length;
    return true;
  }

  #skipSpace(): void {
    while (this.#text[this.#offset] === " " || this.#text[this.#offset] === "\t") this.#offset += 1;
  }
}
