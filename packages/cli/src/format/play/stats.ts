import type { ModuleResult } from "#core/model/outcome";
import { isDict } from "#jinja/values/conversion";
import { sanitizeLine, toSafeJson } from "../../terminal/sanitize.ts";
import { formatBanner } from "./recap.ts";

const RUN_SCOPE = "RUN";

/** Adds up what `set_stats` tasks have reported. */
export class CustomStats {
  readonly #totals = new Map<string, Map<string, unknown>>();

  add(host: string, result: ModuleResult | undefined): void {
    const stats = result?.ansible_stats;
    if (!isDict(stats) || !isDict(stats.data)) return;
    const owner = stats.per_host ? host : RUN_SCOPE;
    const totals = this.#totals.getOrInsert(owner, new Map());
    for (const [name, value] of Object.entries(stats.data))
      totals.set(name, stats.aggregate ? aggregateValues(totals.get(name), value) : value);
  }

  formatLines(): string[] {
    const rows = [...this.#totals].map(
      ([owner, totals]) => `\t${sanitizeLine(owner)}: ${toSafeJson(Object.fromEntries(totals))}`,
    );
    return rows.length > 0 ? [formatBanner("CUSTOM STATS:"), ...rows.sort(), ""] : [];
  }
}

function aggregateValues(before: unknown, value: unknown): unknown {
  if (typeof before === "number" && typeof value === "number") return before + value;
  if (typeof before === "string" && typeof value === "string") return before + value;
  if (Array.isArray(before) && Array.isArray(value)) return [...before, ...value];
  return isDict(before) && isDict(value) ? { ...before, ...value } : value;
}
