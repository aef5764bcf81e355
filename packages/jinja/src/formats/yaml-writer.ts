// Formats YAML as libyaml does. The `yaml` package chooses different quotes and line breaks, so after a
// migration from Ansible every generated file would change and notify its handlers.

import { compareValues } from "../values/comparison.ts";
import { escapeAsHex, isFloat, repr, toText } from "../values/conversion.ts";
import { PyDict } from "../values/dict.ts";
import { omit } from "../values/types.ts";
import { parsePlainScalar } from "./yaml-scalars.ts";

export interface YamlStyle {
  indent: number;
  width: number;
  /** If undefined, flow style is used only for lists and dicts that contain no other collection. */
  flow?: boolean;
  sortKeys: boolean;
  /** The quote character for every string. */
  quote?: string;
  explicitStart: boolean;
  explicitEnd: boolean;
}

interface NodeContext {
  /** The indentation of the enclosing collection, or -1 at the root. */
  indentation: number;
  inFlow: boolean;
  role?: "key" | "value";
}

const UNPRINTABLE = /[^\n -~\xa0-\ud7ff\ue000-\ufefe\uff00-\ufffd]/u;
const NEVER_PLAIN = /^(?:---|\.\.\.|[#,[\]{}&*!|>'"%@` ]|[-?](?: |$))|:(?: |$)| #| $|\n/;
const OTHER_TYPE =
  /^(?:<<|=|[-+]?[1-9]\d*|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)|\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?[Tt ]+\d\d?:\d\d:\d\d.*)$/;
const ESCAPES: Record<string, string> = {
  ...{
    "\0": "0",
    "\x07": "a",
    "\b": "b",
    "\t": "t",
    "\n": "n",
    "\v": "v",
    "\f": "f",
    "\r": "r",
    "\x1b": "e",
  },
  ...{ '"': '"', "\\": "\\", "\x85": "N" },
};

const isCollection = (value: unknown): value is unknown[] | PyDict =>
  Array.isArray(value) || value instanceof PyDict;

function formatScalar(value: unknown): string {
  if (value === null || typeof value === "boolean") return String(value);
  if (!isFloat(value)) return toText(value);
  return repr(value)
    .replace(/inf|nan/, ".$&")
    .replace(/^(-?\d+)e/, "$1.0e");
}

function chooseQuote(text: string, { inFlow, role }: NodeContext, requestedQuote = ""): string {
  if (
    requestedQuote === '"' ||
    UNPRINTABLE.test(text) ||
    / \n|\n /.test(text) ||
    (role === "key" && text.includes("\n"))
  )
    return '"';
  const roundTrips = parsePlainScalar(text) === text && !OTHER_TYPE.test(text);
  return !requestedQuote && roundTrips && !NEVER_PLAIN.test(text) && !(inFlow && /[,?[\]{}:]/.test(text))
    ? ""
    : "'";
}

function escapeChar(char: string, quote: string): string {
  if (quote !== '"') return char === quote ? "''" : char;
  if (ESCAPES[char]) return `\\${ESCAPES[char]}`;
  return UNPRINTABLE.test(char)
    ? escapeAsHex(char).replace(/(?<=..).+/, (digits) => digits.toUpperCase())
    : char;
}

class Writer {
  text = "";
  readonly #style: YamlStyle;
  #column = 0;
  /** Whether the line holds nothing yet but indentation and the dashes of lists. */
  #isAtLineStart = true;
  #needsSpace = false;

  constructor(style: YamlStyle) {
    const indent = style.indent > 1 && style.indent < 10 ? Math.trunc(style.indent) : 2;
    this.#style = {
      ...style,
      indent,
      width: style.width < 0 ? Infinity : style.width <= indent * 2 ? 80 : style.width,
    };
  }

  #write(text: string): void {
    this.text += text;
    this.#column = text === "\n" ? 0 : this.#column + text.length;
    this.#isAtLineStart = text === "\n";
    this.#needsSpace = text !== "\n";
  }

  writeWord(text: string): void {
    this.#write(this.#needsSpace ? ` ${text}` : text);
  }

  startLine(indentation: number): void {
    if (
      !this.#isAtLineStart ||
      this.#column > indentation ||
      (this.#column === indentation && this.#needsSpace)
    )
      this.#write("\n");
    this.#write(" ".repeat(indentation - this.#column));
    [this.#isAtLineStart, this.#needsSpace] = [true, false];
  }

  writeNode(value: unknown, context: NodeContext): void {
    const { indent, flow, sortKeys, quote } = this.#style;
    const deeper = Math.max(context.indentation, 0) + indent;
    if (!isCollection(value)) {
      this.#writeScalar(
        formatScalar(value),
        typeof value === "string" ? chooseQuote(value, context, quote) : "",
        deeper,
        context,
      );
      return;
    }
    const isDict = value instanceof PyDict;
    const entries = (isDict ? value.entries() : [...value.entries()]).filter(([, item]) => item !== omit);
    if (isDict && sortKeys && new Set(entries.map(([key]) => typeof key)).size === 1)
      entries.sort(([a], [b]) => compareValues(a, b));
    const inFlow =
      context.inFlow ||
      entries.length === 0 ||
      (flow ?? !(quote || entries.some(([, item]) => isCollection(item))));
    const isFlush = context.indentation < 0 || (!isDict && context.role === "value");
    const indentation = isFlush && !inFlow ? Math.max(context.indentation, 0) : deeper;
    if (inFlow) this.writeWord(isDict ? "{" : "[");
    if (inFlow) this.#needsSpace = false;
    for (const [index, [key, item]] of entries.entries()) {
      if (inFlow && index > 0) this.#write(",");
      if (!inFlow || this.#column > this.#style.width) this.startLine(indentation);
      if (isDict) {
        this.writeNode(key, { indentation, inFlow, role: "key" });
        this.#write(":");
      } else if (!inFlow) {
        this.writeWord("-");
        this.#isAtLineStart = true;
      }
      this.writeNode(item, { indentation, inFlow, role: isDict ? "value" : undefined });
    }
    if (inFlow) this.#write(isDict ? "}" : "]");
  }

  #writeScalar(text: string, quote: string, indentation: number, { role }: NodeContext): void {
    this.writeWord(quote);
    const chars = [...text];
    for (const [index, char] of chars.entries()) {
      const [before, after] = [chars[index - 1], chars[index + 1]];
      const isGap = char === " " && before && after && before !== " " && (after !== " " || quote === '"');
      if (isGap && role !== "key" && this.#column > this.#style.width) {
        this.startLine(indentation);
        if (after === " ") this.#write("\\");
      } else if (char === "\n" && quote === "'") {
        // A single line break would be read back as a space.
        if (before !== "\n") this.#write("\n");
        this.#write("\n");
        if (after !== "\n") this.startLine(indentation);
      } else this.#write(escapeChar(char, quote));
    }
    this.#write(quote);
  }
}

export function toYaml(value: unknown, style: YamlStyle): string {
  const writer = new Writer(style);
  if (style.explicitStart) writer.writeWord("---");
  writer.writeNode(value, { indentation: -1, inFlow: false });
  return `${writer.text}\n${style.explicitEnd ? "...\n" : ""}`;
}
