import { addErrorLocation, InputError, quoteForMessage } from "#core/files/file-error";
import { isUnsafe } from "#jinja/environment/scope";
import type { YamlDocument } from "../../yaml/document.ts";
import { describeType, isMapping, type Mapping } from "../../yaml/values.ts";
import type { Graph, Group, Host } from "../model/graph.ts";

/** Whether JSON has the shape that scripts print, with lists of names, and not that of a YAML inventory. */
export function isScriptOutput(value: Mapping): boolean {
  const listsNames = (group: unknown): boolean =>
    Array.isArray(group) ||
    (isMapping(group) && (Array.isArray(group.hosts) || Array.isArray(group.children)));
  return "_meta" in value || Object.values(value).some(listsNames);
}

/**
 * Reads the `--list` output of an inventory script or `ansible-inventory`, without expanding ranges in names.
 * Returns the hosts that need a `--host` call, which is all of them if there is no `_meta`.
 */
export function readScriptOutput(graph: Graph, document: YamlDocument, file: string): Host[] {
  const output = document.value as Mapping;
  const hosts = new Set<Host>();
  let key: string | undefined;
  try {
    for (const entry of document.getEntries(output)) {
      key = entry.key;
      if (key !== "_meta")
        for (const host of readGroup(graph, graph.getOrCreateGroup(key), entry.value)) hosts.add(host);
    }
    key = "_meta";
    const { hostvars } = requireMapping(output._meta, "_meta");
    if (hostvars === undefined || hostvars === null) return [...hosts];
    const byHost = new Map(Object.entries(requireMapping(hostvars, "hostvars")));
    for (const host of hosts) {
      graph.setHostVariables(
        host,
        requireMapping(byHost.get(host.name), `the variables of ${quoteForMessage(host.name)}`),
      );
    }
    return [];
  } catch (error) {
    throw addErrorLocation(error, file, document.getLine(output, key));
  }
}

function readGroup(graph: Graph, group: Group, value: unknown): Host[] {
  const { hosts = [], vars, children = [] } = normalizeGroup(group.name, value);
  const groupSuffix = `of ${quoteForMessage(group.name)}`;
  const added = parseNames(hosts, `the hosts ${groupSuffix}`).map((name) => graph.addHost(name, group));
  for (const [name, variable] of Object.entries(requireMapping(vars, `the vars ${groupSuffix}`))) {
    graph.setGroupVariable(group, name, variable);
  }
  const childNames = isMapping(children)
    ? Object.keys(children)
    : parseNames(children, `the children ${groupSuffix}`);
  for (const name of childNames) graph.addChild(group, graph.getOrCreateGroup(name));
  return added;
}

/** A bare list is the group's hosts. A mapping with none of the three keys is one host and its variables. */
function normalizeGroup(name: string, value: unknown): Mapping {
  if (!isMapping(value)) return { hosts: value };
  return "hosts" in value || "vars" in value || "children" in value ? value : { hosts: [name], vars: value };
}

function parseNames(value: unknown, description: string): string[] {
  if (!Array.isArray(value))
    throw new InputError(`${description} must be a list, not ${describeType(value)}.`);
  return value.map((item) => {
    // ansible-inventory marks the names that come from a cloud API as unsafe.
    const name = isUnsafe(item) ? item.__ansible_unsafe : item;
    if (typeof name !== "string")
      throw new InputError(`${description} must be names, but one is ${describeType(item)}.`);
    return name;
  });
}

function requireMapping(value: unknown, description: string): Mapping {
  const mapping = value ?? {};
  if (!isMapping(mapping))
    throw new InputError(`${description} must be a mapping, not ${describeType(value)}.`);
  return mapping;
}
