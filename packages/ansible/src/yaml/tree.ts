import { LineCounter, type ParsedNode, parseDocument, type YAMLError } from "yaml";
import { FileError } from "#core/files/file-error";
import { rejectMarkdownFence } from "../files/paste-errors.ts";
import { convertTabsToSpaces, findFirstTruncatedValue, indentContinuations } from "./indentation.ts";

interface Tree {
  readonly root: ParsedNode | null;
  getLineAt(offset: number): number;
}

const ERROR_HINTS: Partial<Record<YAMLError["code"], string>> = {
  MULTIPLE_DOCS: 'a second document starts here. Remove the "---", or split the file',
  TAB_AS_INDENT: "tabs and spaces are mixed in the indentation. Use spaces",
  BLOCK_AS_IMPLICIT_KEY: 'a key cannot start here. Check the indentation, or quote a value that holds ": "',
  RESOURCE_EXHAUSTION: "it is nested too deeply",
};

/** The syntax of one YAML document, with every scalar still text. */
export function parseTree(original: string, file: string): Tree {
  const text = convertTabsToSpaces(original);
  const strict = tryParse(text);
  if (!strict.error) return strict;
  const indented = indentContinuations(text);
  const lenient = indented === text ? strict : tryParse(indented);
  if (!lenient.error) return lenient;
  rejectMarkdownFence(original, file, "bad_yaml");
  const { code, message } = strict.error;
  const line = strict.getLineAt(Math.min(getErrorOffset(strict.error, text), text.trimEnd().length - 1));
  // After a colon, the library quotes the file, which may hold secrets.
  const problem =
    findWhitespaceError(original, line) ?? ERROR_HINTS[code] ?? message.replace(/(?<=\w): .*/s, "");
  throw new FileError(
    file,
    line,
    `not valid ${file.endsWith(".json") ? "JSON" : "YAML"}: ${problem}.`,
    "bad_yaml",
  );
}

/**
 * Describes a tab or a no-break space on `line` or the line before it, since the library may report the error
 * one line late.
 */
function findWhitespaceError(text: string, line: number): string | undefined {
  const near = text
    .split("\n")
    .slice(Math.max(line - 2, 0), line)
    .join("\n");
  if (/^ *\t/m.test(near) && /^\t* /m.test(text)) return ERROR_HINTS.TAB_AS_INDENT;
  return /(^ *-?|:)\xa0/m.test(near)
    ? "this line or the one before it contains a no-break space. Use a regular space"
    : undefined;
}

/** Returns the offset of the text to correct, which may differ from the start of the library's range. */
function getErrorOffset({ code, message, pos: [start, end] }: YAMLError, text: string): number {
  if (message.startsWith("Missing closing")) return Math.max(findFirstTruncatedValue(text), 0);
  if (code === "BLOCK_AS_IMPLICIT_KEY" || code === "MULTILINE_IMPLICIT_KEY") {
    return Math.max(text.indexOf(":", end), end);
  }
  return start + (/^(?:\s|#.*)*/.exec(text.slice(start))?.[0].length ?? 0);
}

function tryParse(text: string): Tree & { error: YAMLError | undefined } {
  const lineCounter = new LineCounter();
  const { contents, errors } = parseDocument(text, {
    schema: "failsafe",
    resolveKnownTags: false,
    // The library's own check takes quadratic time.
    uniqueKeys: false,
    prettyErrors: false,
    lineCounter,
  });
  return {
    root: contents,
    getLineAt: (offset) => lineCounter.linePos(offset).line,
    // Ansible needs no space between a closing quote and a comment.
    error: errors.find(({ message }) => !message.startsWith("Comments must be separated")),
  };
}
