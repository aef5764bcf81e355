import type { AnsibleConfig } from "#ansible/config/config";
import { DiskFiles } from "#ansible/files/disk-files";
import { type LoginDefaults, resolveDestination } from "#ansible/inventory/destination";
import { createScopeFactory, withLoginVariables } from "#ansible/inventory/scopes";
import type { Action } from "#ansible/modules/model/action";
import { buildTemplateSettings } from "#ansible/templating/settings";
import { HostwaveError } from "#core/errors";
import type { Target } from "#core/model/plan";
import type { Destination } from "#core/model/target";
import { ExternalCalls } from "#jinja/environment/external-calls";
import { evaluateWhenReady } from "#jinja/environment/pending";
import { Scope, toUnsafeText } from "#jinja/environment/scope";
import { AdHocCall } from "#playbook/ad-hoc/call";
import type { TaskPlan, TaskStart } from "#playbook/plan/run-plan";
import type { NewHost } from "#store/runs/submission";
import type { LaunchOptions } from "../api/options.ts";
import { computeBatchSizes } from "./batches.ts";
import { buildRollout, checkHostCount, hasBatchPer, type RunDraft } from "./draft.ts";
import { HostLimitResolver } from "./host-limits.ts";
import { loadInputs } from "./inputs.ts";
import { checkLaunchOptions } from "./options.ts";
import { PackedList } from "./packed-list.ts";
import { buildProvenance } from "./provenance.ts";
import { RunSchedule } from "./run-schedule.ts";
import { checkTemplateUses } from "./template-uses.ts";

const MAX_DISPLAYED_TASK_LENGTH = 4096;

type TaskHost = NewHost<Action> & { target: TaskStart };

export type TaskDraft = RunDraft & { plan: TaskPlan; schedule: RunSchedule };

/**
 * Builds the draft of an ad hoc run, without connecting to Redis or a host. If `variablesRead` is passed, it
 * collects the variables that templates read.
 */
export async function draftTask(
  options: LaunchOptions,
  variablesRead?: Map<string, unknown>,
): Promise<TaskDraft> {
  checkLaunchOptions(options);
  const schedule = new RunSchedule(options);
  const { config, inventory, login } = await loadInputs(options);
  const { pattern, limit, timeLimit, batches } = options;
  const names = inventory.select(pattern, limit);
  const getScope = createScopeFactory(inventory, names, variablesRead);
  const files = new DiskFiles(inventory.vault);
  const { call, task } = await prepareCall(options, { config, files });
  checkHostCount(names.length, limit === undefined ? pattern : `${pattern} --limit ${limit}`);

  const rollout = buildRollout(
    { ...options, forks: options.forks ?? config.forks },
    { total: names.length, batched: computeBatchSizes(batches, names.length).length > 1 },
  );
  const environment = { files, env: process.env, settings: buildTemplateSettings(config, [process.cwd()]) };
  await checkTemplateUses(call.args, options.lookups === false ? undefined : environment);
  const modes = { ansible_check_mode: options.check ?? false, ansible_diff_mode: options.diff ?? false };
  const limitResolver = new HostLimitResolver(options);
  const hosts = new PackedList<TaskHost>();
  let [containsSecrets, hasJobs] = [false, false];
  for (const name of names) {
    const layers = [...getScope(name).layers, { variables: modes, templated: false }];
    const scope = new Scope(layers, new Set(), {
      ...environment,
      external: new ExternalCalls({ allowLocal: true }),
    });
    const work = await evaluateWhenReady(() => buildHostTarget(name, scope, call, login, options.lookups));
    const { connection, become } = work.destination ?? {};
    containsSecrets ||=
      scope.decryptedSecrets.size > 0 ||
      Boolean(connection?.password ?? connection?.keyPassphrase ?? become?.password);
    const start = call.sharedStart ?? work;
    hasJobs ||= Boolean(start.job);
    const target = { name, groups: inventory.getGroupNames(name), ...work };
    const windowIndex = await evaluateWhenReady(() => schedule.resolveWindowIndex(name, scope));
    hosts.push({
      target,
      windowIndex,
      ...(await evaluateWhenReady(() => limitResolver.resolve(scope))),
    });
  }
  limitResolver.check();

  if (batches || hasBatchPer(options))
    rollout.policy.stages = { 0: { sizes: batches ?? ["100%"], isRollout: true } };
  const plan: TaskPlan = {
    kind: "task",
    call: { module: call.module.name, args: call.args },
    timeLimit,
    ...call.sharedStart,
    ...(hasJobs && { module: call.module }),
  };

  const pollInterval = options.pollInterval ?? rollout.settings.pollInterval;
  const metadata = {
    kind: plan.kind,
    name: options.name,
    target: pattern,
    module: call.module.name,
    task,
    check: options.check || undefined,
    diff: options.diff || undefined,
    timeLimit,
    pollInterval,
  };
  return schedule.applyTo({
    provenance: await buildProvenance(options, inventory.extraVars),
    ...{ metadata, plan, hosts, schedule, ...rollout },
    payloads: call.listPayloads(),
    containsSecrets: containsSecrets || files.hasDecryptedVault,
  });
}

async function prepareCall(
  { command, module, args: providedArgs, modulePath = [], check, diff, onWarning }: LaunchOptions,
  { config, files }: { config: AnsibleConfig; files: DiskFiles },
): Promise<{ call: AdHocCall; task: string }> {
  const args = providedArgs ?? config.moduleArgs;
  const call = await AdHocCall.prepare({
    // A command is a shell line that is never templated and has no options.
    ...(command === undefined
      ? { module: module ?? config.moduleName ?? "command", args }
      : { module: "shell", args: { cmd: toUnsafeText(command) } }),
    ...{ config, files, diff, onWarning },
    modulePaths: [modulePath].flat(),
    baseDir: process.cwd(),
    checkMode: check,
  });
  const task = command ?? (typeof args === "object" ? JSON.stringify(args) : (args ?? ""));
  return { call, task: task.slice(0, MAX_DISPLAYED_TASK_LENGTH) };
}

/** A template error fails only the host `name`. An unsupported setting throws, which aborts the submit. */
function buildHostTarget(
  name: string,
  scope: Scope,
  call: AdHocCall,
  login: LoginDefaults,
  lookups = true,
): Omit<Target<Action>, "name" | "groups"> & TaskStart {
  const toFailure = ({ code, message }: HostwaveError): Pick<Target, "error"> => ({
    error: { code, message },
  });
  let destination: Destination;
  try {
    destination = resolveDestination(name, scope, login);
  } catch (error) {
    if (!(error instanceof HostwaveError) || /^(bad_setting|vault_)/.test(error.code)) throw error;
    return toFailure(error);
  }
  if (call.sharedStart) return { destination };
  // The call's scope tracks secrets separately, so that the login password is not masked in its results.
  const callScope = new Scope(scope.layers, new Set(), lookups ? scope.environment : undefined);
  const start = call.getHostStart(
    name,
    withLoginVariables(name, callScope, login),
    destination.connection.transport === "local",
  );
  for (const secret of callScope.decryptedSecrets) scope.decryptedSecrets.add(secret);
  return "error" in start ? toFailure(start.error) : { ...start, destination };
}
