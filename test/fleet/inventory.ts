import type { Sshd } from "./sshd.ts";

export type InventoryVariables = Record<string, string | number>;

export interface InventoryOptions {
  /** How many hosts, named web001 and up, or their names. All are in the group `web`. 3 by default. */
  hosts?: number | string[];
  /** Further variables of each host, such as `{ rack: index % 4 }` or another `ansible_port`. */
  hostVars?: (name: string, index: number) => InventoryVariables;
  /** Further groups, with their hosts' names. */
  groups?: Record<string, string[]>;
  /** Variables of `all`, over the login settings. */
  vars?: InventoryVariables;
}

export function getHostNames({ hosts = 3 }: InventoryOptions): string[] {
  if (Array.isArray(hosts)) return hosts;
  const width = Math.max(3, String(hosts).length);
  return Array.from({ length: hosts }, (_, index) => `web${String(index + 1).padStart(width, "0")}`);
}

/** An INI inventory, for Ansible too, that gives each host its own address and all it needs to log in. */
export function formatInventory(sshd: Sshd, options: InventoryOptions): string {
  const hostLines = getHostNames(options).map((name, index) => {
    const variables = { ansible_host: sshd.address(index), ...options.hostVars?.(name, index) };
    return [name, ...formatAssignments(variables)].join(" ");
  });
  const login = {
    ansible_port: sshd.port,
    ansible_user: sshd.user,
    ansible_ssh_private_key_file: sshd.keyFile,
    ansible_ssh_common_args: `-o UserKnownHostsFile=${sshd.knownHosts}`,
  };
  const sections = {
    web: hostLines,
    ...options.groups,
    "all:vars": formatAssignments({ ...login, ...options.vars }),
  };
  return Object.entries(sections)
    .map(([name, lines]) => `[${name}]\n${lines.join("\n")}\n`)
    .join("\n");
}

function formatAssignments(variables: InventoryVariables): string[] {
  return Object.entries(variables).map(([name, value]) => `${name}=${JSON.stringify(value)}`);
}
