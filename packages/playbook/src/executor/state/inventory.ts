import { LOCAL_NAMES } from "#ansible/inventory/model/graph";
import { matchTerms, splitPattern } from "#ansible/inventory/model/pattern";
import type { Variables } from "#jinja/values/variables";
import type { SharedChange } from "../../plan/host-variables.ts";
import type { StoredInventory } from "../../plan/playbook-plan.ts";

type HostEntries = Map<string, StoredInventory["hosts"][number]>;

const hostEntryCache = new WeakMap<StoredInventory, HostEntries>();

/** The stored inventory, with what `add_host` and `group_by` have changed so far. */
export class PlayInventory {
  readonly #stored: StoredInventory;
  readonly #hostEntries: HostEntries;
  readonly #added = new Map<string, Variables>();
  /** The groups that each host has joined. `#parents` has the parents of each group that `group_by` changed. */
  readonly #joined = new Map<string, Set<string>>();
  readonly #parents = new Map<string, string[]>();
  readonly #selections = new Map<string, Set<string>>();
  #groups: Record<string, string[]> | undefined;

  constructor(stored: StoredInventory, changes: readonly SharedChange[] = []) {
    this.#stored = stored;
    this.#hostEntries = hostEntryCache.getOrInsertComputed(
      stored,
      () => new Map(stored.hosts.map((entry) => [entry[0], entry])),
    );
    for (const change of changes) {
      if (change.kind === "host") {
        this.#added.set(change.name, { ...this.#added.get(change.name), ...change.variables });
        this.#joinGroups(change.name, change.groups);
      } else if (change.kind === "group") {
        this.#parents.set(change.group, [...new Set([...this.#getParents(change.group), ...change.parents])]);
        this.#joinGroups(change.host, [change.group]);
      }
    }
  }

  hasHost(name: string): boolean {
    return this.#hostEntries.has(name) || this.#added.has(name);
  }

  /** What `add_host` has set for the host. */
  getAddedVariables(name: string): Variables | undefined {
    return this.#added.get(name);
  }

  /**
   * Returns the variable layers in ascending precedence. A host that is not in the inventory has no host
   * variables.
   */
  getVariableLayers(name: string): Variables[] {
    const [, groupSetIndex = -1, hostVariables = {}] = this.#hostEntries.get(name) ?? [];
    const { groupSets, joinable = {} } = this.#stored;
    const base = groupSets[groupSetIndex]?.variables ?? joinable.all?.variables ?? {};
    const groupVariables = this.#getJoinedGroups(name).map((group) => joinable[group]?.variables ?? {});
    return [base, ...groupVariables, hostVariables, this.#added.get(name) ?? {}];
  }

  getGroupNames(name: string): string[] {
    const stored = this.#stored.groupSets[this.#hostEntries.get(name)?.[1] ?? -1]?.groups ?? [];
    const joined = this.#getJoinedGroups(name);
    if (joined.length === 0) return stored;
    return [...new Set([...stored, ...joined])].filter((group) => group !== "ungrouped").sort();
  }

  getGroups(): Record<string, string[]> {
    if (this.#joined.size === 0) return this.#stored.groups;
    this.#groups ??= this.#buildGroupsWithJoinedHosts();
    return this.#groups;
  }

  /** Returns the hosts that match both `pattern` and `limit`. An unknown group name matches no hosts. */
  selectHosts(pattern: string, limit: string[] | undefined): Set<string> {
    return this.#selections.getOrInsertComputed(pattern, () => {
      const limitHosts = limit && new Set(this.#matchHosts(limit));
      return new Set(this.#matchHosts(splitPattern(pattern)).filter((name) => limitHosts?.has(name) ?? true));
    });
  }

  #matchHosts(terms: string[]): string[] {
    const groups = new Map(Object.entries(this.getGroups()));
    const hosts = new Map((groups.get("all") ?? []).map((name) => [name, name]));
    for (const name of terms.map((term) => term.replace(/^[!&]/, ""))) {
      if (/^[\w-]+$/.test(name) && !groups.has(name) && !hosts.has(name) && !LOCAL_NAMES.has(name))
        groups.set(name, []);
    }
    const getMembers = (group: string): string[] => groups.get(group) ?? [];
    const resolveImplicitHost = (name: string): string | undefined =>
      LOCAL_NAMES.has(name) ? name : undefined;
    return matchTerms({ hosts, groups, getMembers, resolveImplicitHost }, terms, () => {});
  }

  #joinGroups(host: string, groups: string[]): void {
    this.#joined.set(host, new Set([...(this.#joined.get(host) ?? []), ...groups]));
  }

  #getParents(group: string): string[] {
    return this.#parents.get(group) ?? this.#stored.joinable?.[group]?.parents ?? [];
  }

  /** Returns the groups that `host` has joined, preceded by their ancestors. */
  #getJoinedGroups(host: string): string[] {
    const groups = new Set([...(this.#joined.get(host) ?? [])].sort().reverse());
    for (const group of groups) for (const parent of this.#getParents(group)) groups.add(parent);
    groups.delete("all");
    return [...groups].reverse();
  }

  #buildGroupsWithJoinedHosts(): Record<string, string[]> {
    const groups = new Map(
      Object.entries(this.#stored.groups).map(([name, hosts]) => [name, new Set(hosts)]),
    );
    for (const host of this.#joined.keys()) {
      const joined = this.#getJoinedGroups(host);
      if (joined.length > 0) groups.get("ungrouped")?.delete(host);
      const isUngrouped = joined.length === 0 && !this.#hostEntries.has(host);
      const isImplicit = LOCAL_NAMES.has(host) && !this.#added.has(host);
      for (const group of [
        ...(isImplicit ? [] : ["all"]),
        ...joined,
        ...(isUngrouped ? ["ungrouped"] : []),
      ]) {
        groups.getOrInsert(group, new Set()).add(host);
      }
    }
    return Object.fromEntries([...groups].map(([name, hosts]) => [name, [...hosts]]));
  }
}
