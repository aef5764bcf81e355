import { addErrorLocation, InputError, quoteForMessage } from "#core/files/file-error";
import type { Graph } from "../model/graph.ts";
import { iterateLines } from "../syntax/host-line.ts";
import { addEntry, type Login, parseEntry } from "./host-entry.ts";

const LIST_LINE = /^(?:([^\s#;='"\\]+)(?:[ \t]+([a-z_][\w-]*))?)?\s*(?:#.*)?$/i;

type ListedLogin = Login & { readonly line: number };

/** The commas inside a range such as `node[1,3]` do not separate hosts. */
function splitAtCommas(list: string): string[] {
  return (list.match(/(?:\[[^\]]*\]|[^,])+/g) ?? []).map((item) => item.trim()).filter(Boolean);
}

/** `-i web1,web2:2222,` */
export function readCommaList(graph: Graph, list: string): void {
  try {
    for (const entry of splitAtCommas(list)) addEntry(graph, graph.ungrouped, entry);
  } catch (error) {
    throw addErrorLocation(error, "the host list");
  }
}

/**
 * Reads a pssh or pdsh host file, with lines of `[user@]host[:port] [user]`. Returns false if `text` has any
 * other line.
 */
export function readHostList(graph: Graph, text: string, file: string): boolean {
  for (const line of iterateLines(text)) if (!isListLine(line)) return false;
  // A host's name is its address, unless the file lists that address with several users or ports.
  const firstLoginByHost = new Map<string, ListedLogin>();
  const loginsByHost = new Map<string, Map<string, ListedLogin>>();
  for (const login of parseLogins(text, file)) {
    const earlier = firstLoginByHost.get(login.host);
    if (!earlier) firstLoginByHost.set(login.host, login);
    else {
      const logins = loginsByHost.get(login.host) ?? new Map([[formatLogin(earlier), earlier]]);
      loginsByHost.set(login.host, logins.set(formatLogin(login), login));
    }
  }
  for (const login of firstLoginByHost.values()) {
    firstLoginByHost.delete(login.host);
    const logins = loginsByHost.get(login.host);
    if (!logins || logins.size === 1) addLogin(graph, login.host, login, file);
    else for (const [fullName, variant] of logins) addLogin(graph, fullName, variant, file);
  }
  return true;
}

function isListLine(line: string): boolean {
  if (line.startsWith(";")) return true;
  const [fullMatch, hosts = "", user = ""] = LIST_LINE.exec(line) ?? [];
  // "web1 web2" is more likely two hosts than a host and a user; INI then reports the line.
  return fullMatch !== undefined && !/^(\[[^\]]*\]?$|-|\/\/)/.test(hosts) && !/\d$/.test(user);
}

function* parseLogins(text: string, file: string): Generator<ListedLogin> {
  let line = 0;
  try {
    for (const rawLine of iterateLines(text)) {
      line++;
      const [, hosts = "", listedUser] = LIST_LINE.exec(rawLine) ?? [];
      for (const entry of splitAtCommas(hosts)) {
        for (const { host, port, user = listedUser } of parseEntry(entry)) {
          if (/^[^:]+:[^:]+$/.test(host))
            throw new InputError(
              `what follows ":" in ${quoteForMessage(entry)} is not a port. Use 1 to 65535.`,
            );
          yield { host, port, user, line };
        }
      }
    }
  } catch (error) {
    throw addErrorLocation(error, file, line);
  }
}

function addLogin(graph: Graph, name: string, { host, port, user, line }: ListedLogin, file: string): void {
  try {
    const { variables } = graph.addHost(name, graph.ungrouped, port);
    if (name !== host) variables.ansible_host = host;
    if (user) variables.ansible_user = user;
  } catch (error) {
    throw addErrorLocation(error, file, line);
  }
}

function formatLogin({ user, host, port }: Login): string {
  const address = port && host.includes(":") ? `[${host}]` : host;
  return `${user ? `${user}@` : ""}${address}${port ? `:${port}` : ""}`;
}
