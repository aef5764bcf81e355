/** Quotes `text` as one POSIX sh word. */
export function quoteWord(text: string | number): string {
  const word = String(text);
  if (word.includes("\0")) throw new TypeError("a shell word cannot hold a NUL byte");
  return `'${word.replaceAll("'", "'\\''")}'`;
}

export function buildCommand(name: string, ...args: (string | number)[]): string {
  return [name, ...args.map(quoteWord)].join(" ");
}

/**
 * Quotes a directory as one sh word. The host expands a leading `~` or `~user`, and a relative path starts at
 * the home directory.
 */
export function quoteDirectory(path: string): string {
  const [, tilde = "", rest = ""] = /^(~[\w.-]*(?=\/|$))?(.*?)\/*$/s.exec(path) ?? [];
  if (path.startsWith("/")) return quoteWord(rest || "/.");
  const relativePath = rest.replace(/^\//, "");
  return relativePath === "" ? tilde || "~" : `${tilde || "~"}/${quoteWord(relativePath)}`;
}

/** A format for which `printf` writes exactly these bytes. */
export function toPrintfFormat(bytes: Buffer): string {
  return bytes
    .toString("latin1")
    .replace(/^-|[^ -~]|[%\\']/g, (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`);
}

export function stripComments(...sources: string[]): string {
  return sources.join("").replace(/^ *#.*\n|^ +/gm, "");
}

/** Removes one pair of matching single or double quotes around `text`. It decodes no escapes. */
export function stripQuotes(text: string): string {
  return /^(["']).*\1$/s.test(text) ? text.slice(1, -1) : text;
}
