import type { Inventory } from "#ansible/inventory/load";
import type { Variables } from "#jinja/values/variables";
import type { StoredInventory } from "../../plan/playbook-plan.ts";

export interface InventorySelection {
  hosts: readonly string[];
  getVariables(host: string): Variables;
  shouldKeep(variable: string): boolean;
  hasGroups: boolean;
  /** Hosts may join groups while the playbook runs, so it must be known which variables are a host's own. */
  hasJoinableGroups: boolean;
}

/** Those hosts with the variables that are kept. What a group's hosts share is stored once. */
export function buildStoredInventory(inventory: Inventory, selection: InventorySelection): StoredInventory {
  const { getVariables, shouldKeep, hasJoinableGroups } = selection;
  const byGroups = new Map<string, { groups: string[]; members: string[] }>();
  for (const name of selection.hosts) {
    const groups = inventory.getGroupNames(name);
    const family = byGroups.get(groups.join("\n")) ?? { groups, members: [] };
    family.members.push(name);
    byGroups.set(groups.join("\n"), family);
  }

  const stored: StoredInventory = {
    groupSets: [],
    hosts: [],
    groups: selection.hasGroups ? inventory.getGroups() : {},
  };
  for (const { groups, members } of byGroups.values()) {
    const all = members.map(getVariables);
    const ofHosts = new Set(
      hasJoinableGroups ? members.flatMap((name) => inventory.getOwnVariableNames(name)) : [],
    );
    const shared = pickVariables(
      all[0] ?? {},
      (key, value) => shouldKeep(key) && !ofHosts.has(key) && all.every((other) => other[key] === value),
    );
    const family = stored.groupSets.push({ groups, variables: shared }) - 1;
    for (const [at, name] of members.entries()) {
      stored.hosts.push([
        name,
        family,
        pickVariables(all[at] ?? {}, (key) => shouldKeep(key) && !Object.hasOwn(shared, key)),
      ]);
    }
  }
  if (!hasJoinableGroups) return stored;
  const joinable = Object.entries(inventory.getJoinableGroups()).map(([name, group]) => [
    name,
    { ...group, variables: pickVariables(group.variables, shouldKeep) },
  ]);
  return { ...stored, joinable: Object.fromEntries(joinable) };
}

function pickVariables(variables: Variables, predicate: (key: string, value: unknown) => boolean): Variables {
  return Object.fromEntries(Object.entries(variables).filter(([key, value]) => predicate(key, value)));
}
