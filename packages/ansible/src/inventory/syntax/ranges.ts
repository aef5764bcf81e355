import { InputError, quoteForMessage } from "#core/files/file-error";

export const MAX_HOSTS = 1_000_000;
const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
const PDSH_RANGE = /^\d+(-\d+)?(,\d+(-\d+)?)*$/;

/** A lazy range, so that its size can be checked before it is expanded. */
interface Range {
  readonly count: number;
  at(index: number): string;
}

/** Expands Ansible's `web[01:10:2]` and `db-[a:c]`, and pdsh's `node[1-4,7]`. Both ends are included. */
export function expandRanges(pattern: string): string[] {
  if (!pattern.includes("[")) return [pattern];
  const parts = pattern.split(/\[([^\]]*)\]/).map((text, index): Range[] => {
    if (index % 2 === 1) return parseRange(text);
    if (text.includes("[")) throw new InputError(`${quoteForMessage(pattern)} has a "[" with no "]".`);
    return [{ count: 1, at: () => text }];
  });
  const total = parts.reduce(
    (product, ranges) => product * ranges.reduce((sum, range) => sum + range.count, 0),
    1,
  );
  if (total > MAX_HOSTS) {
    throw new InputError(
      `${quoteForMessage(pattern)} makes over a million hosts. Check the ends of the range.`,
    );
  }
  let names = [""];
  for (const ranges of parts) {
    const values = ranges.flatMap((range) =>
      Array.from({ length: range.count }, (_, index) => range.at(index)),
    );
    names = names.flatMap((name) => values.map((value) => name + value));
  }
  return names;
}

function parseRange(range: string): Range[] {
  if (PDSH_RANGE.test(range)) {
    return range.split(",").map((item) => {
      const [first = "", last = first] = item.split("-");
      return createRange(range, Number(first), Number(last), 1, (n) => String(n).padStart(first.length, "0"));
    });
  }
  const [, letter, lastLetter, first = "", last, step = "1"] =
    /^(?:([a-z]):([a-z])|(\d*):(\d+))(?::(\d+))?$/i.exec(range) ?? [];
  if (letter && lastLetter) {
    const [from, to] = [LETTERS.indexOf(letter), LETTERS.indexOf(lastLetter)];
    return [createRange(range, from, to, Number(step), (n) => LETTERS.charAt(n))];
  }
  if (!last)
    throw new InputError(`${quoteForMessage(`[${range}]`)} is not a range. Write [1:9], [01:20:2] or [a:f].`);
  const width = /^0./.test(first) ? first.length : 0;
  if (width > 0 && last.length !== width) {
    throw new InputError(`the ends of [${range}] differ in width. Pad both alike, as in [001:100].`);
  }
  return [
    createRange(range, Number(first), Number(last), Number(step), (n) => String(n).padStart(width, "0")),
  ];
}

function createRange(
  range: string,
  from: number,
  to: number,
  step: number,
  formatValue: (n: number) => string,
): Range {
  if (from > to) throw new InputError(`the range [${range}] runs backwards. Put the lower end first.`);
  if (step === 0) throw new InputError(`the range [${range}] has a step of 0. Use 1 or more.`);
  if (!Number.isSafeInteger(to))
    throw new InputError(`the numbers in ${quoteForMessage(range)} are too large.`);
  return { count: Math.floor((to - from) / step) + 1, at: (index) => formatValue(from + index * step) };
}
