import { InputError, quoteForMessage } from "#core/files/file-error";
import type { Graph, Group, Host } from "../model/graph.ts";
import { type Address, parseAddress } from "../syntax/address.ts";
import { expandRanges } from "../syntax/ranges.ts";

export interface Login extends Address {
  readonly user?: string;
}

/** Reads `[user@]host[:port]`, with its ranges expanded. */
export function parseEntry(entry: string): Login[] {
  if (!/[@:[]/.test(entry)) return [{ host: entry }];
  const index = entry.lastIndexOf("@");
  const user = index > 0 ? entry.slice(0, index) : undefined;
  const rest = user ? entry.slice(index + 1) : entry;
  if (rest.endsWith(":") && !parseAddress(rest)) {
    throw new InputError(
      `${quoteForMessage(entry)} ends with ":". Add a port or remove it; if this is YAML, check its syntax.`,
    );
  }
  const { host, port } = parseAddress(rest) ?? { host: rest };
  return expandRanges(host).map((name) => {
    // `parseAddress` cannot parse pdsh ranges, so the port of such an entry is found only after expansion.
    const address = port === undefined && name.includes(":") ? parseAddress(name) : undefined;
    return { host: name, port, user, ...address };
  });
}

/** Adds the hosts of one INI line or YAML key. Ansible keeps `user@` in the name, and leaves it to ssh. */
export function addEntry(graph: Graph, group: Group, entry: string): Host[] {
  return parseEntry(entry).map(({ host, port, user }) => {
    if (user === undefined) return graph.addHost(host, group, port);
    const added = graph.addHost(`${user}@${host}`, group, port);
    added.variables.ansible_host ??= host;
    added.variables.ansible_user ??= user;
    return added;
  });
}
