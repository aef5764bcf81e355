import { HostwaveError } from "#core/errors";
import { quoteForMessage } from "#core/files/file-error";
import { combineLayers, type Mapping, setKey, toAnsibleJson } from "../yaml/values.ts";
import type { Group } from "./model/graph.ts";
import type { Inventory } from "./model/inventory.ts";

/** Variables that a run sets itself, and that listings omit. */
const UNLISTED =
  /^(?:inventory_(?:dir|file|hostname|hostname_short)|groups|group_names|playbook_dir|ansible_facts)$/;

/** `inventory --list`: JSON-ready data in the shape of an inventory script's output, which `-i -` reads back. */
export function listInventory(inventory: Inventory, limit?: string): Mapping {
  const hosts = new Set(inventory.select("all", limit));
  const hostvars: Mapping = {};
  for (const host of hosts) {
    const variables = getListedVariables(inventory, host);
    if (Object.keys(variables).length > 0) setKey(hostvars, host, variables);
  }
  const listing: Mapping = { _meta: { hostvars } };
  for (const name of [...inventory.graph.groups.keys()].sort()) {
    const group = inventory.graph.getOrCreateGroup(name);
    const children = [...group.children].map((child) => child.name);
    const directHosts =
      name === "all" ? [] : group.hosts.map((host) => host.name).filter((host) => hosts.has(host));
    const entry = {
      ...(children.length > 0 && { children }),
      ...(directHosts.length > 0 && { hosts: directHosts }),
    };
    if (children.length + directHosts.length > 0) setKey(listing, name, entry);
  }
  return listing;
}

/** `inventory --host`: the JSON-ready variables of the one host that `pattern` matches. */
export function listHost(inventory: Inventory, pattern: string): Mapping {
  const [host, ...others] = inventory.select(pattern);
  if (host !== undefined && others.length === 0) return getListedVariables(inventory, host);
  const count = host === undefined ? "no host" : `${others.length + 1} hosts`;
  throw new HostwaveError("unknown_host", `${quoteForMessage(pattern)} matches ${count}. Name exactly one.`);
}

/** `inventory --graph`: the tree under a group, with no newline at its end. */
export function formatInventoryGraph(inventory: Inventory, name = "all"): string {
  const root = inventory.graph.groups.get(name);
  if (!root)
    throw new HostwaveError("unknown_group", `The inventory has no group named ${quoteForMessage(name)}.`);
  const lines: string[] = [];
  const draw = (group: Group, depth: number): void => {
    const branch = (level: number): string => (level === 0 ? "" : `${"  |".repeat(level)}--`);
    lines.push(`${branch(depth)}@${group.name}:`);
    for (const child of group.children) draw(child, depth + 1);
    if (group.name !== "all") for (const host of group.hosts) lines.push(branch(depth + 1) + host.name);
  };
  draw(root, 0);
  return lines.join("\n");
}

function getListedVariables(inventory: Inventory, host: string): Mapping {
  const variables = combineLayers(
    [inventory.getHostVariables(host), inventory.extraVars],
    inventory.graph.hashBehaviour,
  );
  const listed = Object.entries(variables).filter(([name]) => !UNLISTED.test(name));
  const sorted = Object.fromEntries(listed.sort(([a], [b]) => (a < b ? -1 : 1)));
  return toAnsibleJson(sorted) as Mapping;
}
