const STATEMENT =
  /(?:^|[:;])[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import\b[ \t]*(\([^)]*\)|.*)|import[ \t]+(.*))/gm;

/**
 * Returns the dotted names that the Python `source` may import, and their parent packages. `parent` is the
 * base of relative imports. Some names are attributes rather than modules, so the caller ignores those
 * without a file.
 */
export function findImports(source: string, parent: string): Set<string> {
  const names = new Set<string>();
  const add = (parts: string[]): void => {
    for (let count = 1; count <= parts.length; count++) names.add(parts.slice(0, count).join("."));
  };
  const code = source.replace(/#.*/g, "").replace(/\\\r?\n/g, " ");
  for (const [, from, members = "", modules = ""] of code.matchAll(STATEMENT)) {
    for (const name of modules.match(/[\w.]+/g) ?? []) add(name.split("."));
    if (!from) continue;
    const dots = from.length - from.replace(/^\.+/, "").length;
    const parentParts = dots === 0 ? [] : parent.split(".").slice(0, dots === 1 ? undefined : 1 - dots);
    const base = [...parentParts, ...from.split(".").filter(Boolean)];
    add(base);
    for (const member of members.match(/\w+/g) ?? []) add([...base, member]);
  }
  return names;
}
