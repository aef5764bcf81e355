import { decodeEscapes } from "../values/escapes.ts";
import { TemplateSyntaxError } from "./tokens.ts";

const DEFAULTS = {
  blockStartString: "{%",
  blockEndString: "%}",
  variableStartString: "{{",
  variableEndString: "}}",
  commentStartString: "{#",
  commentEndString: "#}",
  lineStatementPrefix: "",
  lineCommentPrefix: "",
  trimBlocks: true,
  lstripBlocks: false,
  keepTrailingNewline: false,
  newlineSequence: "\n",
};

/** The lexer options, with Jinja's names. */
export type Syntax = typeof DEFAULTS;

export const HEADER = "#jinja2:";

/** Returns the default options with `overrides` applied. Unknown keys are ignored. */
export function resolveSyntax(overrides: Partial<Syntax> = {}): Syntax {
  const entries = Object.entries(DEFAULTS).map(([name, value]) => [
    name,
    overrides[name as keyof Syntax] ?? value,
  ]);
  return Object.fromEntries(entries);
}

export function toCamelCase(name: string): string {
  return name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
}

function rejectHeader(message: string): never {
  throw new TemplateSyntaxError(`the ${HEADER} line ${message}`, 1);
}

/** The options that a first line such as `#jinja2: trim_blocks: False` sets. */
export function readHeader(line: string): Partial<Syntax> {
  const pairs = line.slice(HEADER.length).split(",");
  return Object.fromEntries(
    pairs.map((pair) => {
      const [, key = "", text = ""] =
        /^\s*(\w+)\s*:\s*(.*?)\s*$/.exec(pair) ?? rejectHeader(`needs name: value, and has "${pair.trim()}"`);
      const name = toCamelCase(key);
      if (!Object.hasOwn(DEFAULTS, name)) rejectHeader(`has no option named ${key}`);
      if (typeof DEFAULTS[name as keyof Syntax] === "boolean") {
        return [
          name,
          text === "True" || (text !== "False" && rejectHeader(`must set ${key} to True or False`)),
        ];
      }
      if (text === "None" && key.endsWith("prefix")) return [name, ""];
      const quoted = /^(["'])(.*)\1$/.exec(text) ?? rejectHeader(`must set ${key} to quoted text`);
      return [name, decodeEscapes(quoted[2] ?? "")];
    }),
  );
}
