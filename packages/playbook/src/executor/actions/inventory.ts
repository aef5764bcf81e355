// The tasks that change the inventory while a playbook runs.
import { parseAddress } from "#ansible/inventory/syntax/address";
import { throwBadArguments } from "#ansible/modules/arguments/parse";
import { ArgumentReader } from "#ansible/modules/arguments/reader";
import { toUnsafeText } from "#jinja/environment/scope";
import { isEqual } from "#jinja/values/comparison";
import { mapLeaves, toText } from "#jinja/values/conversion";
import type { Variables } from "#jinja/values/variables";
import { addHostToRun } from "./added-host.ts";
import type { ControllerAction } from "./controller-action.ts";

export const addHost: ControllerAction = {
  changesHosts: true,
  isBatchWide: () => true,
  run({ name, hostname, host: hostAlias, groups, group, groupname, ...providedVariables }, { host }) {
    const address = toText(name ?? hostname ?? hostAlias ?? "");
    if (!/^\P{Cc}+$/u.test(address)) throwBadArguments("add_host needs a name");
    const { host: hostName = address, port = undefined } = parseAddress(address) ?? {};
    const variables = { ...(port && { ansible_ssh_port: port }), ...providedVariables };
    const groupNames = parseGroupNames(groups ?? groupname ?? group);

    const { inventory } = host;
    const existing = inventory.getAddedVariables(hostName) ?? {};
    const isChanged = ([key, value]: [string, unknown]): boolean =>
      !isEqual(existing[key] ?? null, markUnsafe(value));
    const changed =
      !inventory.hasHost(hostName) ||
      Object.entries(variables).some(isChanged) ||
      groupNames.some((it) => !inventory.getGroupNames(hostName).includes(it));
    const change = {
      kind: "host" as const,
      name: hostName,
      groups: groupNames,
      variables: markUnsafe(variables) as Variables,
    };
    host.shareChange(change);
    addHostToRun(host, change);
    return { changed, add_host: { host_name: hostName, groups: groupNames, host_vars: variables } };
  },
};

export const groupBy: ControllerAction = {
  parameters: ["key", "parents"],
  changesHosts: true,
  run(args, { host }) {
    const options = new ArgumentReader(args);
    const group = (options.getString("key") || throwBadArguments("group_by needs a key")).replaceAll(
      " ",
      "-",
    );
    const parents = [args.parents ?? "all"].flat().map((parent) => toText(parent).replaceAll(" ", "-"));
    const changed = !host.inventory.getGroupNames(host.name).includes(group);
    host.shareChange({ kind: "group", host: host.name, group, parents });
    return { changed, add_group: group, parent_groups: parents };
  },
};

function parseGroupNames(value: unknown): string[] {
  const names = Array.isArray(value) ? value.map(toText) : toText(value ?? "").split(",");
  return [...new Set(names.map((name) => name.trim()).filter(Boolean))];
}

/** The values are already rendered and may contain a host's output, so they must not be rendered again. */
function markUnsafe(value: unknown): unknown {
  return mapLeaves(value, (leaf) =>
    typeof leaf === "string" && leaf.includes("{") ? toUnsafeText(leaf) : leaf,
  );
}
