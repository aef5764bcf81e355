/** Longer runs of digits do not fit a number exactly, so they count as text. */
const LAST_NUMBER = /^(.*)(?<!\d)(\d{1,15})(?!\d)(.*)$/s;

/** A set of names: their common prefix, and their suffixes in compressed form. */
type Row = [start: string, folded: string];

/** Matches the names that a pattern would read as an operator, as several terms or as a range. */
const NEEDS_ESCAPING = /^[!&~@\s]|[,[\]\p{Cc}]|\s$/u;

/** Writes host names in few characters, as a pattern that selects exactly them: `db1,web[001-412,414-900]`. */
export function compressHostRanges(names: Iterable<string>): string {
  const terms = new Set<string>();
  let rows = compressLastNumber(createRows(names, terms), terms);
  while (rows.length > 0) rows = compressLastNumber(rows, terms);
  const text = [...terms].sort().join(",");
  // A pattern with no comma between terms is split at colons and spaces, unless it is an IPv6 address.
  return terms.size === 1 && /[\s:]/.test(text) && !URL.canParse(`http://[${text}]`) ? `${text},` : text;
}

/** A name that needs escaping is added to `terms` as a regular expression. */
function* createRows(names: Iterable<string>, terms: Set<string>): Generator<Row> {
  const escapeCharacter = (character: string): string =>
    `\\x${character.charCodeAt(0).toString(16).padStart(2, "0")}`;
  for (const name of names) {
    if (NEEDS_ESCAPING.test(name)) terms.add(`~${name.replace(/[^\w\u0100-\uffff-]/g, escapeCharacter)}$`);
    else yield [name, ""];
  }
}

/**
 * Merges the rows that differ only in the last number of their prefix. A row with no number left is added to
 * `terms`.
 */
function compressLastNumber(rows: Iterable<Row>, terms: Set<string>): Row[] {
  const groups = new Map<string, { before: string; after: string; numbers: string[] }>();
  for (const [start, compressed] of rows) {
    const [, before = "", number, between] = LAST_NUMBER.exec(start) ?? [];
    if (number === undefined) {
      terms.add(start + compressed);
      continue;
    }
    const after = between + compressed;
    const key = `${before}\0${after}`;
    if (!groups.get(key)?.numbers.push(number)) groups.set(key, { before, after, numbers: [number] });
  }
  return Array.from(groups.values(), ({ before, after, numbers }) => [before, formatRanges(numbers) + after]);
}

function formatRanges(numbers: string[]): string {
  const spans: { from: string; to: string }[] = [];
  // Width comes first, so that 1, 2 and 01, 02 make two ranges and keep their padding.
  for (const number of numbers.sort((a, b) => a.length - b.length || Number(a) - Number(b))) {
    const span = spans.at(-1);
    if (span?.to === number) continue;
    if (span && String(Number(span.to) + 1).padStart(span.from.length, "0") === number) span.to = number;
    else spans.push({ from: number, to: number });
  }
  // Ansible reads `[1-9]` as a subscript or a character class. A comma or zero padding rules both out.
  const [first] = spans;
  if (first && spans.length === 1 && first.from !== first.to && !/^0\d/.test(first.from)) {
    spans.unshift({ from: first.from, to: first.from });
    first.from = String(Number(first.from) + 1);
  }
  const text = spans.map(({ from, to }) => (from === to ? from : `${from}-${to}`)).join(",");
  return numbers[0] === numbers.at(-1) ? text : `[${text}]`;
}
