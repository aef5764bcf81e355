import { UsageError } from "#core/errors";
import { FileError } from "#core/files/file-error";
import { expandPath } from "#core/files/paths";
import { decodeEscapes } from "#jinja/values/escapes";
import type { Variables } from "#jinja/values/variables";
import type { ProgramContext } from "../files/program.ts";
import { parseYaml, type YamlOptions } from "../yaml/document.ts";
import { isMapping } from "../yaml/values.ts";
import { readVarsFile } from "../yaml/vars-file.ts";

const SYNTAX_HINT = "Write name=value, a JSON object or @file, and quote a value that has spaces.";
/** Matches one word. Spaces inside quotes and template tags do not end it. */
const WORD = /(?:\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|\\["']|"(?:\\"|[^"])*"|'(?:\\'|[^'])*'|[^ \n"'])+/gs;

/** Parses one `-e` argument. Errors never include its text, which often contains a password. */
export function readExtraVars(item: string | Variables, context: ProgramContext & YamlOptions): Variables {
  if (typeof item !== "string") return item;
  if (item.startsWith("@")) return readVarsFile(expandPath(item.slice(1), context.cwd, context.env), context);
  return /^[{[]/.test(item) ? readObject(item, context) : readPairs(item);
}

function readObject(text: string, options: YamlOptions): Variables {
  try {
    const { value } = parseYaml(text, "-e", options);
    if (isMapping(value)) return value;
  } catch (error) {
    throw error instanceof FileError ? new UsageError(error.message) : error;
  }
  throw new UsageError(`-e was given a list. ${SYNTAX_HINT}`);
}

/** Every value is text, as in Ansible. */
function readPairs(text: string): Variables {
  if (/["']/.test(text.replace(WORD, "")))
    throw new UsageError(`-e has a quote that is never closed. ${SYNTAX_HINT}`);
  const pairs = (text.match(WORD) ?? []).map((raw) => {
    const word = decodeEscapes(raw, { octal: false });
    const index = word.indexOf("=");
    if (index < 1) throw new UsageError(`-e has a word that is not name=value. ${SYNTAX_HINT}`);
    const value = word.slice(index + 1).trim();
    return [word.slice(0, index).trim(), value.replace(/^(["'])(.*)(?<!\\)\1$/s, "$2")];
  });
  return Object.fromEntries(pairs);
}
