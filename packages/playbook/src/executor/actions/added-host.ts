// Registers a host from `add_host` with the run, as submit does for inventory hosts.
import { randomUUID } from "node:crypto";
import { getHostSetting } from "#ansible/inventory/destination";
import { checkZone, DEFAULT_ZONE } from "#core/model/run";
import type { Scope } from "#jinja/environment/scope";
import { createHostScope } from "../../evaluation/precedence.ts";
import type { SharedChange } from "../../plan/host-variables.ts";
import type { LimitPerValue, StoredInventory } from "../../plan/playbook-plan.ts";
import { getSelectionStage } from "../../plan/stages.ts";
import type { HostContext } from "../state/host-context.ts";
import { PlayInventory } from "../state/inventory.ts";

type HostAddition = SharedChange & { kind: "host" };

export function addHostToRun(host: HostContext, addition: HostAddition): void {
  const [{ run, playState, requests }, { name, groups }] = [host, addition];
  if (run.getHostIndex(name) !== undefined || playState.play + 1 >= run.plan.plays.length) return;
  const scope = createAddedHostScope(host, addition);
  const { running = [], batch = [] } = run.plan.limitsPerValue ?? {};
  const getLimitKeys = (limits: LimitPerValue[]): string[] | undefined =>
    limits.length > 0 ? limits.map((limit) => getLimitKey(host, limit, scope)) : undefined;
  const added = {
    target: { name, groups },
    zone: checkZone(getHostSetting(scope, "hostwave_zone") ?? DEFAULT_ZONE),
    stage: getSelectionStage(playState.play + 1),
    limitKeys: getLimitKeys(running),
    batchLimitKeys: getLimitKeys(batch),
  };
  requests.addHosts = [...(requests.addHosts ?? []), added];
}

/** Builds a separate inventory, because the play's inventory does not include the host until the next step. */
function createAddedHostScope(
  { run, play, environment, decryptedSecrets }: HostContext,
  addition: HostAddition,
): Scope {
  const { name } = addition;
  const inventory = new PlayInventory(run.plan.inventories[play.inventory] as StoredInventory, [addition]);
  return createHostScope({
    host: { name, groupNames: inventory.getGroupNames(name) },
    inventory: inventory.getVariableLayers(name),
    extra: run.plan.extraVars,
    magic: run.plan.constants,
    injectFacts: true,
    environment,
    revealed: decryptedSecrets,
  });
}

/**
 * Returns the key of a per-value concurrency limit. It contains an id instead of the value, which may be a
 * secret.
 */
function getLimitKey(host: HostContext, { variable, limit, ids }: LimitPerValue, scope: Scope): string {
  const value = getHostSetting(scope, variable) ?? "";
  const storedId = ids.find(([other]) => other === value)?.[1];
  return `${limit}:${storedId ?? host.external.getSharedValue(`bound ${variable}=${value}`, randomUUID)}`;
}
