import { hash } from "node:crypto";
import { formatResultDiff } from "#controller/report/diff";
import { maskHostName } from "#controller/report/mask-host-name";
import type { ModuleResult } from "#core/model/outcome";
import type { Colours } from "../terminal/colours.ts";
import { sanitizeLine, sanitizeText } from "../terminal/sanitize.ts";

/** Formats the diff that precedes a result's line, followed by an empty line. Empty if there is no diff. */
export function formatDiff(result: ModuleResult | undefined, colours: Colours): string {
  return formatColouredDiff(formatResultDiff(result), colours);
}

/** Prints each distinct diff once. For a later host with the same one, it names the first. */
export class DiffDeduplicator {
  readonly #firstHosts = new Map<string, string>();
  readonly #colours: Colours;

  constructor(colours: Colours) {
    this.#colours = colours;
  }

  format(host: string, result: ModuleResult | undefined): string {
    const text = formatResultDiff(result);
    if (!text) return "";
    const key = hash("sha256", maskHostName(text, host));
    const first = this.#firstHosts.get(key);
    if (first !== undefined) return `${this.#colours.dim(`(the same diff as ${sanitizeLine(first)})`)}\n`;
    this.#firstHosts.set(key, host);
    return formatColouredDiff(text, this.#colours);
  }
}

function formatColouredDiff(text: string, { green, red, cyan }: Colours): string {
  if (!text) return "";
  const colourByPrefix: Record<string, (line: string) => string> = { "+": green, "-": red, "@": cyan };
  const lines = sanitizeText(text).split("\n");
  return `${lines.map((line) => colourByPrefix[line.charAt(0)]?.(line) ?? line).join("\n")}\n\n`;
}
