import { HostwaveError, UsageError } from "#core/errors";
import { hostStates } from "#core/model/outcome";
import type { StoredRun } from "#store/runs/stored-run";
import type { IndexedHost } from "#store/schema/records";
import type { HostFilter } from "../api/fleet.ts";
import type { NamedHostResult } from "../api/reports.ts";
import { ignoreDecryptionError } from "./host-reader.ts";

/** Returns the names of the run's hosts that match the pattern `limit`. An array is a list of exact names. */
export async function resolveLimit(run: StoredRun, limit: string | string[]): Promise<Set<string>> {
  if (Array.isArray(limit)) return new Set(limit);
  const { limitHosts } = await import("#ansible/inventory/model/pattern");
  const hosts: { name: string; groups: string[] }[] = [];
  // Many hosts have the same groups, and share one list of them here.
  const internedGroups = new Map<string, string[]>();
  for await (const page of run.readHostPages()) {
    // Groups are encrypted. Without the secret, only host names match.
    const targets = await run.readTargets(page.map(({ index }) => index)).catch(ignoreDecryptionError);
    for (const [offset, { name }] of page.entries()) {
      const hostGroups = targets?.[offset]?.groups ?? [];
      const groups = internedGroups.get(hostGroups.join("\n")) ?? hostGroups;
      internedGroups.set(hostGroups.join("\n"), groups);
      hosts.push({ name, groups });
    }
  }
  const names = limitHosts(limit, hosts);
  if (names.length === 0)
    throw new HostwaveError("no_hosts", `no host of run ${run.id} matches ${JSON.stringify(limit)}.`);
  return new Set(names);
}

/** The run's hosts that are in those states and within that limit, a page at a time. */
export async function* iterateHostPages(
  run: StoredRun,
  { states, limit, from }: HostFilter & { from?: number },
): AsyncGenerator<IndexedHost[]> {
  const unknown = states?.find((state) => !hostStates.includes(state));
  if (unknown !== undefined)
    throw new UsageError(`there is no state "${unknown}". The states are ${hostStates.join(", ")}.`);
  const names = limit === undefined ? undefined : await resolveLimit(run, limit);
  for await (const page of run.readHostPages(from)) {
    yield page.filter(({ name, state }) => (names?.has(name) ?? true) && (states?.includes(state) ?? true));
  }
}

export async function selectHosts(
  run: StoredRun,
  filter: HostFilter,
  predicate = (_: IndexedHost): boolean => true,
): Promise<IndexedHost[]> {
  const hosts: IndexedHost[] = [];
  for await (const page of iterateHostPages(run, filter)) hosts.push(...page.filter(predicate));
  return hosts;
}

export function hasTruncatedOutput(host: NamedHostResult): boolean {
  return [host, ...(host.steps ?? [])].some(
    ({ result }) => result?.stdout_truncated || result?.stderr_truncated,
  );
}

export function matchesGrep(host: NamedHostResult, grep: string | RegExp): boolean {
  return [host, ...(host.steps ?? [])]
    .flatMap(({ result, error }) => [result?.stdout, result?.stderr, result?.msg, error?.message])
    .some(
      (text) =>
        typeof text === "string" && (typeof grep === "string" ? text.includes(grep) : text.search(grep) >= 0),
    );
}
