// Detects Markdown fences and JSON comments in a file that was pasted from a web page or a chat. A parser's
// own error would not identify them, and some would be parsed as a host name or a value.
import { FileError } from "#core/files/file-error";

/** Only an unindented fence is looked for, since a YAML block scalar may hold an indented one. */
export function rejectMarkdownFence(text: string, file: string, code?: string): void {
  const offset = text.search(/^(?:```|~~~)[\w-]*[ \t]*$/m);
  if (offset < 0) return;
  const message = "this line is a Markdown code fence. Remove it, and the one at the other end.";
  throw new FileError(file, getLineNumber(text, offset), message, code);
}

const STARTS_AS_JSON = /^\s*(?:[{[]\s*)*(?:\/[/*]|"[^"\n]*"\s*:)/;
/** Also matches strings, so that their content is skipped. A slash after a colon begins a YAML value. */
const STRING_OR_COMMENT = /"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|#.*|(?<![^\s,{[\]}"\d])(\/[/*])(?<!:\s*..)/g;

/** For text that is not valid JSON. YAML would take such a comment as part of a key or a value. */
export function rejectJsonComments(text: string, file: string): void {
  const isBracketed = /^\s*[{[/]/.test(text);
  if (!isBracketed || !(/\.json$/i.test(file) || STARTS_AS_JSON.test(text))) return;
  for (const { 1: comment, index } of text.matchAll(STRING_OR_COMMENT)) {
    if (!comment) continue;
    const message = `JSON has no comments, and "${comment}" starts one here. Remove it.`;
    throw new FileError(file, getLineNumber(text, index), message, "bad_yaml");
  }
}

function getLineNumber(text: string, offset: number): number {
  return text.slice(0, offset).split("\n").length;
}
