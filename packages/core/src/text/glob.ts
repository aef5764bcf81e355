import { join } from "node:path";

/** A shell glob over a whole name: `*`, `?`, `[abc]` and `[!abc]`. */
export function compileGlob(glob: string): RegExp {
  // The expressions before, between and after the stars.
  const segments = [""];
  for (const [token, star, negation, set] of glob.matchAll(/(\*+)|\[(?=(!?))\2(\]?[^\]]*)(?<![[!])\]|./gs)) {
    if (star) segments.push("");
    else if (set) segments[segments.length - 1] += `[${negation ? "^" : ""}${translateCharacterSet(set)}]`;
    else segments[segments.length - 1] += token === "?" ? "." : RegExp.escape(token);
  }
  const source = segments.map((segment, index) => {
    if (index === 0) return segment;
    // A lookahead with a backreference is an atomic group, so many stars cause no exponential backtracking.
    return index === segments.length - 1 ? `.*${segment}` : `(?=(.*?${segment}))\\${index}`;
  });
  return new RegExp(`^${source.join("")}$`, "s");
}

/**
 * Expands an absolute `pattern` as glob(3) does. `fs.glob` would also expand braces and `**`. A segment
 * without wildcards is not checked for existence.
 */
export function expandPathGlob(
  pattern: string,
  listNames: (directory: string) => readonly string[],
): string[] {
  let paths = ["/"];
  for (const segment of pattern.split("/")) {
    const regex = /[*?[]/.test(segment) ? compileGlob(segment) : undefined;
    const isMatch = (name: string): boolean =>
      regex?.test(name) === true && (segment.startsWith(".") || !name.startsWith("."));
    paths = paths.flatMap((directory) =>
      (regex ? listNames(directory).filter(isMatch) : [segment]).map((name) => join(directory, name)),
    );
  }
  return paths;
}

function translateCharacterSet(set: string): string {
  return set.replace(/(.)-(.)|./gs, (single, from?: string, to?: string) => {
    if (from === undefined || to === undefined) return RegExp.escape(single);
    return from <= to ? `${RegExp.escape(from)}-${RegExp.escape(to)}` : "";
  });
}
