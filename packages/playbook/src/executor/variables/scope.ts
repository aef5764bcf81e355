import { renderValue } from "#ansible/templating/render";
import { LazyMap, Scope } from "#jinja/environment/scope";
import type { Variables } from "#jinja/values/variables";
import {
  createDataLayer,
  createHostScope,
  createTaskScope,
  type VariableSources,
} from "../../evaluation/precedence.ts";
import { sortHosts } from "../../plan/host-order.ts";
import { applyChange, type HostVariables } from "../../plan/host-variables.ts";
import { getFullRoleName, type InheritedKeywords, type Nesting } from "../../plan/nesting.ts";
import type { Availability, Role } from "../../plan/playbook-plan.ts";
import type { HostContext } from "../state/host-context.ts";

/** Returns the scope of a task's templates. Flags and keywords supply defaults for the login variables. */
export function createStepScope(
  host: HostContext,
  nesting: Nesting,
  keywords: InheritedKeywords,
  loopVariables: Variables,
): Scope {
  const scope = createLoginScope(host, host.name, nesting, loopVariables);
  const flags = host.run.plan.login;
  const user = keywords.remoteUser ?? flags.user;
  const fallbacks = createDataLayer({
    ansible_connection: () => renderValue(keywords.connection ?? flags.connection ?? "ssh", scope),
    ...(user !== undefined && { ansible_user: () => renderValue(user, scope) }),
  });
  const environment = createDataLayer({ environment: () => renderValue(keywords.environment, scope) });
  return new Scope([fallbacks, environment, ...scope.layers], scope.decryptedSecrets, scope.environment);
}

/** Returns the variables used to connect to the host `name`: the current host, or its `delegate_to` target. */
export function createLoginScope(
  host: HostContext,
  name: string,
  nesting: Nesting,
  loopVariables: Variables,
): Scope {
  const { run, play } = host;
  const scope = createTaskScope(
    getVariableSources(host, name, { ...buildCommonVariables(host), ...buildPlayVariables(host) }),
    {
      play,
      roles: run.plan.roles,
      publicRoles: getPublicRoles(host),
      nesting,
      findVarsFile: (path) => run.findVarsFile(play, path, host.environment.files),
    },
  );
  return scope.with({ ...createDataLayer(loopVariables), replaces: true });
}

export function isAvailable({ playState }: HostContext, { after }: Availability): boolean {
  return after === undefined || (playState.playProgress?.enteredRoles.includes(after) ?? false);
}

/**
 * Returns `hostVariables` with the facts that other hosts have delegated to `name` and that it has not yet
 * applied.
 */
function addDelegatedFacts(host: HostContext, name: string, hostVariables: HostVariables): HostVariables {
  const changesBySource = new Map(host.peers.getDelegatedFacts(name));
  const localChanges = host.variables.shared.filter(
    (change) => change.kind === "facts" && change.host === name,
  );
  if (localChanges.length > 0) changesBySource.set(host.name, localChanges);
  let merged = hostVariables;
  for (const [sourceHost, changes] of changesBySource) {
    for (const change of changes.slice(hostVariables.appliedChangeCounts[sourceHost] ?? 0)) {
      if (change.kind === "facts") merged = applyChange(merged, change);
    }
  }
  return merged;
}

function getVariableSources(host: HostContext, name: string, magic: Variables): VariableSources {
  const { run, inventory, decryptedSecrets } = host;
  const hostVariables =
    name === host.name ? host.variables : addDelegatedFacts(host, name, host.peers.getHostVariables(name));
  return {
    host: { name, groupNames: inventory.getGroupNames(name) },
    inventory: inventory.getVariableLayers(name),
    facts: hostVariables.facts,
    included: hostVariables.included,
    values: hostVariables.values,
    extra: run.plan.extraVars,
    magic,
    injectFacts: run.plan.settings.injectFacts,
    environment: host.environment,
    revealed: addHostSecrets(hostVariables, decryptedSecrets),
  };
}

/** Adds another host's secrets, which must stay masked when this host prints that host's variables. */
function addHostSecrets({ secrets }: HostVariables, revealed: Set<string>): Set<string> {
  for (const secret of secrets) revealed.add(secret);
  return revealed;
}

function getPublicRoles(host: HostContext): number[] {
  return host.play.publicRoles.filter((role) => isAvailable(host, role)).map(({ role }) => role);
}

function buildCommonVariables(host: HostContext): Variables {
  const { inventory } = host;
  const hostvars: LazyMap = new LazyMap(
    () => inventory.getGroups().all ?? [],
    (name) => (inventory.hasHost(name) ? createHostScope(getVariableSources(host, name, common)) : undefined),
  );
  const groups = (): unknown => inventory.getGroups();
  const common = { ...host.run.plan.constants, playbook_dir: host.play.directory, groups, hostvars };
  return common;
}

function buildPlayVariables(host: HostContext): Variables {
  const { run, play, peers, playState, progress } = host;
  const { hosts, roles, settings } = run.plan;
  const getRole = (index: number): Role => roles[index] as Role;
  const getRoleNames = (indexes: number[]): string[] =>
    indexes.map((index) => getFullRoleName(getRole(index)));
  const getPlayRoleNames = (): string[] => getRoleNames(getPublicRoles(host));
  const getDependencyNames = (): string[] => [
    ...new Set(getRoleNames(getPublicRoles(host).flatMap((index) => getRole(index).dependencies))),
  ];

  const getPlayHosts = (): string[] =>
    peers.memoize(`hosts of play ${playState.play}`, () =>
      settings.lateHosts
        ? sortHosts(play.order, [...host.inventory.selectHosts(play.pattern, settings.limit)], run.id)
        : play.hosts.map((index) => hosts[index] as string),
    );
  const isActive = ({ playState: peerState }: { playState?: HostContext["playState"] } = {}): boolean => {
    const deactivation =
      peerState?.deactivatedAt?.play === playState.play ? peerState.deactivatedAt : peerState?.exit;
    return !deactivation || deactivation.round >= peers.round;
  };
  const getActiveHosts = (): string[] =>
    peers.memoize(`hosts left in play ${playState.play}`, () =>
      getPlayHosts().filter((name) => isActive(peers.getAllHosts().get(name))),
    );
  const getActiveBatchHosts = (): string[] => {
    if ((progress.batchSize ?? 1) === 1) return [host.name];
    return peers.memoize(`hosts left in batch ${host.playProgress.batch}`, () => {
      const members = peers.getBatchMembers(host.playProgress.batch).filter(isActive);
      return members.map(({ index, playState: peerState }) => (hosts[index] ?? peerState?.name) as string);
    });
  };
  return {
    ansible_play_name: play.name,
    ansible_play_hosts_all: getPlayHosts,
    ansible_play_hosts: getActiveHosts,
    ansible_play_batch: getActiveBatchHosts,
    play_hosts: getActiveBatchHosts,
    role_names: getPlayRoleNames,
    ansible_play_role_names: getPlayRoleNames,
    ansible_dependent_role_names: getDependencyNames,
    ansible_role_names: () => [...new Set([...getDependencyNames(), ...getPlayRoleNames()])],
  };
}
