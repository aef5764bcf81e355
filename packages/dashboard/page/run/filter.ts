import { useMemo } from "preact/hooks";
import { createNameMatcher } from "#core/host-list/parse";
import type { HostState } from "#core/model/outcome";
import { cellKinds, decodeCells, getCellKind } from "../../src/live/cells.ts";
import { type Feed, useApiQuery } from "../api/feed.ts";
import type { LiveRun } from "../api/live-run.ts";
import { appendQuery } from "../api/request.ts";
import { useParameter } from "../components/navigation.tsx";

const POLL_SECONDS = 3;

/** The host filter, with the parameter names of the URL and the API. An empty value matches every host. */
export type Filter = Record<"state" | "name" | "grep", string>;

export function useFilter(): Filter {
  return { state: useParameter("state"), name: useParameter("name"), grep: useParameter("grep") };
}

export function isFiltering(filter: Filter): boolean {
  return Object.values(filter).some(Boolean);
}

/** Fetches `path` under the run's API path, and polls it until the run has finished. */
export function useRunQuery<Value>({ status, revision }: LiveRun, path: string | undefined): Feed<Value> {
  const finished = status.state === "finished";
  return useApiQuery(
    path && `/runs/${status.run}${path}`,
    finished ? undefined : POLL_SECONDS,
    finished && revision,
  );
}

export interface Matches {
  /** 1 for each host that passes the filter. */
  matches?: Uint8Array;
  /** The number of hosts that did not match, but whose output was truncated and so not fully searched. */
  unsearched?: number;
}

/** Filters on the client when the cells and host names suffice, and otherwise queries the server. */
export function useMatches(live: LiveRun, names: string[] | undefined, filter: Filter): Matches {
  const kind = filter.state && getCellKind(filter.state as HostState);
  const remote = filter.grep !== "" || kind === "pending";
  const found = useRunQuery<{ cells: string; unsearched: number }>(
    live,
    remote ? appendQuery("/matches", filter) : undefined,
  ).value;
  const matches = useMemo(() => {
    if (!isFiltering(filter)) return undefined;
    if (remote) return found && decodeCells(found.cells, live.cells.length);
    const matchesName = createNameMatcher(filter.name);
    return live.cells.map((cell, index) => {
      const displayedKind = cellKinds[cell] === "out_of_contact" ? "running" : cellKinds[cell];
      return Number((!kind || displayedKind === kind) && matchesName(names?.[index] ?? ""));
    });
  }, [live.cells, names, found, kind, filter.name, filter.grep]);
  return { matches, unsearched: remote ? found?.unsearched : undefined };
}
