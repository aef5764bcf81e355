import { LazyMap, Scope } from "#jinja/environment/scope";
import type { Variables } from "#jinja/values/variables";
import { evaluateExpression } from "../templating/render.ts";
import type { LoginDefaults } from "./destination.ts";
import type { Inventory } from "./load.ts";

/**
 * Returns a function that creates a host's `Scope`. `targeted` lists the run's hosts. `variablesRead`
 * collects the unrendered value of each inventory variable and extra variable that is read.
 */
export function createScopeFactory(
  inventory: Inventory,
  targeted: string[],
  variablesRead?: Map<string, unknown>,
): (name: string) => Scope {
  const trackReads = (owner: string, variables: Variables): Variables =>
    variablesRead
      ? new Proxy(variables, {
          get(target, key: string) {
            variablesRead.set(`${owner} ${key}`, target[key]);
            return target[key];
          },
        })
      : variables;
  let groups: Record<string, string[]> | undefined;
  const getAllGroups = (): Record<string, string[]> => {
    groups ??= inventory.getGroups();
    variablesRead?.set("groups", groups);
    return groups;
  };
  const hostvars = new LazyMap(
    () => getAllGroups().all ?? [],
    (name) => (inventory.graph.hosts.has(name) ? createScope(name) : undefined),
  );
  const extra = { variables: trackReads("", inventory.extraVars), templated: true };
  const playbookDir = process.cwd();

  function createScope(name: string): Scope {
    const magic = {
      inventory_hostname: name,
      inventory_hostname_short: () => (/^[\d.]+$/.test(name) ? name : name.split(".")[0]),
      group_names: () => inventory.getGroupNames(name),
      groups: getAllGroups,
      hostvars,
      playbook_dir: playbookDir,
      ansible_check_mode: false,
      ansible_play_hosts: targeted,
      ansible_play_hosts_all: targeted,
      ansible_play_batch: targeted,
    };
    const hostLayer = { variables: trackReads(name, inventory.getHostVariables(name)), templated: true };
    return new Scope([hostLayer, extra, { variables: magic, templated: false }]);
  }
  return createScope;
}

/** Lets templates read `ansible_host`, `ansible_user` and the like when only a flag or a default sets them. */
export function withLoginVariables(name: string, scope: Scope, defaults: LoginDefaults): Scope {
  const variables: Record<string, unknown> = { ansible_connection: defaults.connection ?? "ssh" };
  for (const [setting, fallback] of Object.entries({
    host: name,
    user: defaults.user,
    port: defaults.port,
  })) {
    const aliases = [`ansible_ssh_${setting}`, `ansible_${setting}`];
    const definedAlias = aliases.find((key) => scope.findLayer(key));
    const value = definedAlias ? () => evaluateExpression(definedAlias, scope) : fallback;
    if (value !== undefined) for (const alias of aliases) variables[alias] = value;
  }
  return new Scope(
    [{ variables, templated: false }, ...scope.layers],
    scope.decryptedSecrets,
    scope.environment,
  );
}
