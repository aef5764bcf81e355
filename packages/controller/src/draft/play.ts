import { basename } from "node:path";
import { type LoginDefaults, resolveDestination } from "#ansible/inventory/destination";
import type { Action } from "#ansible/modules/model/action";
import { HostwaveError } from "#core/errors";
import { Pending } from "#jinja/environment/pending";
import type { Scope } from "#jinja/environment/scope";
import type { PlayDraft } from "#playbook/compiler/loader";
import type { LoadedPlaybook } from "#playbook/load-playbook";
import type { PlaybookPlan } from "#playbook/plan/playbook-plan";
import { packSecrets } from "#playbook/plan/serialization";
import { getBatchStage, Stages } from "#playbook/plan/stages";
import type { NewHost } from "#store/runs/submission";
import type { PlayOptions } from "../api/options.ts";
import { computeBatchSizes } from "./batches.ts";
import { buildRollout, checkHostCount, MAX_HOSTS_UNCONFIRMED, type RunDraft } from "./draft.ts";
import { HostLimitResolver, warnAboutPerStepLimit } from "./host-limits.ts";
import { loadPlaybook } from "./playbook.ts";
import { buildProvenance } from "./provenance.ts";
import { RunSchedule } from "./run-schedule.ts";

/** Finds, in a plan's JSON, a vault value or a variable that holds a login's password. */
const SECRET = /"__hostwave_secret":\{"text"|"ansible_\w*pass(word|phrase)?":/;

/** Builds the draft of a playbook run, without connecting to Redis or a host. */
export async function draftPlay(options: PlayOptions): Promise<RunDraft & { hosts: NewHost<Action>[] }> {
  const loaded = await loadPlaybook(options);
  const { plays, loader, payloads } = loaded;
  const { login, config, inventory } = loader.inputs;
  checkPlayHosts(loaded, options);

  const plan: PlaybookPlan = { ...packSecrets(loaded.plan), runOnceHistory: [] };
  const [getScope, schedule] = [createFirstPlayScopes(loaded), new RunSchedule(options)];
  const [stages, limitResolver] = [new Stages(plan), new HostLimitResolver(options)];
  const hosts = plan.hosts.map((name, index) => {
    const scope = getScope(name);
    checkLogin(name, scope, login);
    const { stage, rank } = stages.getNextStage(index, 0);
    const window = schedule.resolveWindowIndex(name, scope);
    return {
      target: { name, groups: inventory.getGroupNames(name) },
      stage,
      rank,
      windowIndex: window,
      ...limitResolver.resolve(scope),
    };
  });
  // With `add_host`, the only hosts that define a limit's variable may not exist yet.
  if (hasAddHostTask(plan)) plan.limitsPerValue = limitResolver.serialize();
  else limitResolver.check();

  const batched = plays.every(
    ({ batches, hosts: { length } }) =>
      length <= MAX_HOSTS_UNCONFIRMED || computeBatchSizes(batches, length).length > 1,
  );
  const rollout = buildRollout(
    { ...options, forks: options.forks ?? config.forks },
    { total: hosts.length, batched },
  );
  const playbooks = [options.playbook, ...(options.morePlaybooks ?? [])];
  const metadata = {
    kind: "play" as const,
    name: options.name,
    target: playbooks.map((file) => basename(file)).join(" "),
    module: "play",
    task: playbooks.join(" "),
    pollInterval: rollout.settings.pollInterval,
    check: options.check || undefined,
    diff: options.diff || undefined,
  };
  const sizes = plan.plays.map(({ batches = ["100%"], failedBatchStops }, play) => [
    getBatchStage(play),
    { sizes: batches, isRollout: !failedBatchStops || undefined },
  ]);
  const policy = { ...rollout.policy, isPlay: true as const, stages: Object.fromEntries(sizes) };
  const containsSecrets =
    Boolean(login.password ?? login.keyPassphrase ?? login.becomePassword) ||
    loader.snapshot.hasSecrets ||
    containsSecret(plan);
  const provenance = await buildProvenance(options, inventory.extraVars);
  return schedule.applyTo({
    ...rollout,
    provenance,
    metadata,
    plan,
    policy,
    hosts,
    payloads,
    containsSecrets,
  });
}

function hasAddHostTask({ nodes }: PlaybookPlan): boolean {
  return nodes.some(
    (node) => node.kind === "task" && node.call.kind === "controller" && node.call.name === "add_host",
  );
}

/** Returns a function that gives a host's variables at the start of its first play. */
export function createFirstPlayScopes({ plays, loader }: LoadedPlaybook): (host: string) => Scope {
  const firstPlays = new Map(
    plays.toReversed().flatMap((play) => play.hosts.map((host) => [host, play] as const)),
  );
  return (host) => loader.createScope({ ...(firstPlays.get(host) as PlayDraft), varsFiles: [] }, [], host);
}

export function containsSecret(packed: unknown): boolean {
  return SECRET.test(JSON.stringify(packed));
}

/** Throws if the run has no hosts. Warns about a play with no hosts, and about a misleading `--max-running-per`. */
export function checkPlayHosts({ plan, plays, explorer }: LoadedPlaybook, options: PlayOptions): void {
  const { limit, onWarning } = options;
  const patterns = [...new Set(plays.map(({ pattern }) => pattern))].join(", ");
  checkHostCount(plan.hosts.length, limit === undefined ? patterns : `${patterns} --limit ${limit}`);
  if ([...explorer.sites.keys()].filter(({ implicit }) => !implicit).length > 1)
    warnAboutPerStepLimit(options);
  if (plan.settings.lateHosts) return;
  for (const { name, pattern } of plays.filter(({ hosts }) => hosts.length === 0)) {
    onWarning?.(`The play "${name}" is skipped: no host matches "${pattern}".`);
  }
}

/** Throws for an unsupported login setting. An undefined variable is tolerated, since a task may still set it. */
function checkLogin(name: string, scope: Scope, login: LoginDefaults): void {
  try {
    resolveDestination(name, scope, login);
  } catch (error) {
    if (error instanceof Pending) return;
    if (!(error instanceof HostwaveError) || /^(bad_setting|vault_)/.test(error.code)) throw error;
  }
}
