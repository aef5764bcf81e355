// Parses the host lists that `compressHostRanges` writes.

const NUMBER_RANGES = /\[(\d{1,15}(?:-\d{1,15})?(?:,\d{1,15}(?:-\d{1,15})?)*)\]/;
const MAX_NAMES = 1_000_000;

/** Splits at each comma that is not within number ranges such as `[1-4,7]`. */
export function splitAtCommas(text: string): string[] {
  const masked = text.replace(/\[[\d,-]+\]/g, (ranges) => ranges.replaceAll(",", "\0"));
  return masked.split(",").map((term) => term.replaceAll("\0", ","));
}

/**
 * Expands `web[01-03,07]`. Returns no names if `term` has no number range, or one that is reversed, or
 * more than `MAX_NAMES` names.
 */
export function expandNumberRanges(term: string): string[] {
  const [prefix = "", ...parts] = term.split(NUMBER_RANGES);
  let names = parts.length > 0 ? [prefix] : [];
  for (let index = 0; index < parts.length; index += 2) {
    const numbers: string[] = [];
    for (const range of (parts[index] as string).split(",")) {
      const [first = "", last = first] = range.split("-");
      const count = Number(last) - Number(first) + 1;
      if (count < 1 || (numbers.length + count) * names.length > MAX_NAMES) return [];
      for (let offset = 0; offset < count; offset++)
        numbers.push(String(Number(first) + offset).padStart(first.length, "0"));
    }
    names = names.flatMap((name) => numbers.map((number) => name + number + parts[index + 1]));
  }
  return names;
}

/** A search for hosts: text with a comma or a range lists exact names, and other text is part of a name, in any case. */
export function createNameMatcher(search = ""): (host: string) => boolean {
  if (!/[,[]/.test(search)) return (host) => host.toLowerCase().includes(search.toLowerCase());
  const terms = splitAtCommas(search).map((term) => term.trim());
  const names = new Set([...terms, ...terms.flatMap(expandNumberRanges)]);
  return (host) => names.has(host);
}
