import { type CellKind, cellKinds } from "../../src/live/cells.ts";
import { useApiQuery } from "../api/feed.ts";
import type { LiveRun } from "../api/live-run.ts";
import { isFiltering, type Matches, useFilter, useMatches } from "./filter.ts";

/**
 * The hosts that match the page's filter. The map and the action buttons share this, so they always agree.
 */
export interface VisibleHosts extends Matches {
  names?: string[];
  filtered: boolean;
  /**
   * Returns the names of the matching hosts in one of `kinds`. It is empty while the filter's result is
   * loading.
   */
  listByKind(kinds: readonly CellKind[]): string[];
}

export function useVisibleHosts(live: LiveRun): VisibleHosts {
  const filter = useFilter();
  const filtered = isFiltering(filter);
  const { run, total } = live.status;
  const names = useApiQuery<{ names: string[] }>(`/runs/${run}/names`, undefined, total).value?.names;
  const { matches, unsearched } = useMatches(live, names, filter);
  function listByKind(kinds: readonly CellKind[]): string[] {
    if (!names || live.loading) return [];
    const isRequestedKind = cellKinds.map((kind) => kinds.includes(kind));
    return names.filter(
      (_, index) => isRequestedKind[live.cells[index] ?? -1] && (!filtered || matches?.[index]),
    );
  }
  return { names, matches, unsearched, filtered, listByKind };
}
