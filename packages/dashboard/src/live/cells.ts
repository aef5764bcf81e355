import { finalStates, type HostState } from "#core/model/outcome";

/**
 * The states that a cell of the host map can show. A cell stores an index into this list. Waiting, queued and
 * launching are all `pending`, because no event distinguishes them.
 */
export const cellKinds = ["pending", "running", "out_of_contact", ...finalStates] as const;
export type CellKind = (typeof cellKinds)[number];

export function getCellKind(state: HostState): CellKind {
  return state === "waiting" || state === "queued" || state === "launching" ? "pending" : state;
}

const FIRST_LETTER = "a".charCodeAt(0);
const UNCHANGED = "-";

/**
 * Run-length text: a letter for each value, then a count unless it is 1. Cells that equal those of
 * `before` are written as `-`, so `-4000d2-45998` says that two of 50,000 hosts became ok.
 */
export function encodeCells(cells: Uint8Array, before?: Uint8Array): string {
  const getSymbol = (index: number): string =>
    cells[index] === before?.[index] ? UNCHANGED : String.fromCharCode(FIRST_LETTER + (cells[index] ?? 0));
  let text = "";
  for (let start = 0, end = 0; start < cells.length; start = end) {
    const symbol = getSymbol(start);
    while (end < cells.length && getSymbol(end) === symbol) end++;
    text += end - start === 1 ? symbol : `${symbol}${end - start}`;
  }
  return text;
}

export function decodeCells(text: string, length: number, before?: Uint8Array): Uint8Array {
  const cells = before?.slice() ?? new Uint8Array(length);
  let start = 0;
  for (const [, symbol = UNCHANGED, count] of text.matchAll(/(\D)(\d*)/g)) {
    const end = start + Number(count || 1);
    if (symbol !== UNCHANGED) cells.fill(symbol.charCodeAt(0) - FIRST_LETTER, start, end);
    start = end;
  }
  return cells;
}
