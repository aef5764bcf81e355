import { formatResultValue } from "#core/model/outcome";
import type { NamedHostResult } from "../api/reports.ts";

const COLUMNS: Record<string, (host: NamedHostResult) => unknown> = {
  host: ({ host }) => host,
  state: ({ state }) => state,
  started: ({ started }) => started,
  changed: ({ result }) => result?.changed,
  rc: ({ result }) => result?.rc,
  seconds: ({ seconds }) => seconds,
  stdout: ({ result }) => result?.stdout,
  stderr: ({ result }) => result?.stderr,
  error: ({ error }) => error?.code,
  message: ({ error, result }) => error?.message ?? result?.msg,
  jid: ({ jid }) => jid,
};

/** A spreadsheet reads a cell that starts like this as a formula, even inside quotes. */
const FORMULA = /^(?:[\t\r\n]|\s*[=+\-@＝＋－＠])/;

/** Yields the lines of a CSV file (RFC 4180) with one row per host. `sanitize` is applied to each string first. */
export async function* formatCsvLines(
  hosts: AsyncIterable<NamedHostResult> | Iterable<NamedHostResult>,
  sanitize: (text: string) => string = (text) => text,
): AsyncIterable<string> {
  const readers = Object.values(COLUMNS);
  yield `${Object.keys(COLUMNS).join(",")}\r\n`;
  for await (const host of hosts)
    yield `${readers.map((read) => formatCell(read(host), sanitize)).join(",")}\r\n`;
}

function formatCell(value: unknown, sanitize: (text: string) => string): string {
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  const text = sanitize(formatResultValue(value));
  const escaped = FORMULA.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]/.test(escaped) ? `"${escaped.replaceAll('"', '""')}"` : escaped;
}
