// Runs a task that calls a module. The module's action determines the jobs.

import { getBuiltinAction } from "#ansible/modules/actions/registry";
import { getEchoedKeys } from "#ansible/modules/model/action";
import { applyConnectTimeout, type CallContext, type ModuleRef } from "#ansible/modules/model/call";
import { advanceCall, type CallState } from "#ansible/modules/run-call";
import { renderText } from "#ansible/templating/render";
import { HostwaveError } from "#core/errors";
import type { Outcome } from "#core/model/outcome";
import { parseDeferredArguments, renderArguments, renderModuleDefaults } from "../../evaluation/arguments.ts";
import { renderBoolean, renderTimeLimit } from "../../evaluation/keywords.ts";
import { buildSearchPath } from "../../plan/nesting.ts";
import type { JobSpec } from "../../plan/program.ts";
import type { CallProgress, TaskCall } from "../actions/task-call.ts";
import { applyTaskTimeout } from "../actions/task-timeout.ts";
import type { HostPlayState } from "../state/play-state.ts";
import { computeJobKey } from "../state/position.ts";
import { getJid } from "./background.ts";
import { buildJobSettings, buildJobSpec, renderJobTiming } from "./job.ts";

/** Ansible sends the commands of these actions straight over the connection, without the task's `environment`. */
const IGNORES_ENVIRONMENT = new Set(["raw", "reboot"]);

export function advanceModuleCall(
  call: TaskCall,
  completedJob?: { job: JobSpec; outcome: Outcome },
): CallProgress {
  const error = completedJob?.outcome.error;
  // An exception fails the step without consulting `failed_when` or `until`, which could accept the result.
  if (error?.code === "output_incomplete") throw new HostwaveError(error.code, error.message);
  const { host, position, current, stepScope, scope } = call;
  const { task, keywords, nesting } = position;
  const { settings, roles } = host.run.plan;
  const module = resolveTaskModule(call);
  const defaults = { layers: keywords.moduleDefaults, groups: host.run.plan.actionGroups };
  const args = completedJob
    ? {}
    : {
        ...renderModuleDefaults(module, defaults, scope),
        ...renderArguments({ args: parseDeferredArguments(task, module) }, scope, module),
      };

  // Lazy, because a task that needs no connection, such as `debug`, must not fail on invalid login settings.
  const getTarget = memoize(() => stepScope.getTarget(scope));
  const getJobSettings = memoize(() => buildJobSettings(host, position, scope, getTarget()));
  const context: CallContext = {
    scope: keywords.delegateTo === undefined ? scope : stepScope.createModuleScope(scope, getTarget()),
    files: host.environment.files,
    searchPath: buildSearchPath(nesting, roles, host.play.directory),
    host: host.name,
    delegate: keywords.delegateTo === undefined ? undefined : getTarget().name,
    checkMode: renderBoolean("check_mode", keywords.checkMode, scope) ?? settings.check,
    diff: renderBoolean("diff", keywords.diff, scope) ?? settings.diff,
    noLog: renderBoolean("no_log", keywords.noLog, scope) ?? false,
    verbosity: settings.verbosity,
    now: host.now,
    get isLocal() {
      return getJobSettings().destination.connection.transport === "local";
    },
    getModuleDefaults: (other) => renderModuleDefaults(other, defaults, scope),
  };
  const next = advanceCall(
    module,
    args,
    context,
    // A migrated call may have no state.
    completedJob && {
      state: (current.call?.state as CallState) ?? { echo: getEchoedKeys(completedJob.job.action) },
      outcome: completedJob.outcome,
    },
  );
  if (next.kind === "done")
    return { kind: "done", outcome: addJobResultKeys(call, next.outcome, completedJob?.job) };

  const { itemIndex, attempt } = current;
  const job = buildJobSpec(host, next.action, getJobSettings());
  const { timeout, afterSeconds, timeLimit } = getBuiltinAction(module).expectsOutage
    ? applyTaskTimeout(call, next.afterSeconds, completedJob?.outcome.started === true)
    : { afterSeconds: next.afterSeconds };
  current.call = { state: next.state, timeout };
  if (timeout?.isExpired) return { kind: "wait", afterSeconds };
  const timing = renderJobTiming(position, scope, {
    isMain: next.key === "",
    timeLimits: [next.timeLimit, timeLimit],
  });
  host.playState.job = {
    ...job,
    ...timing,
    ...(IGNORES_ENVIRONMENT.has(module.builtin ?? "") && { environment: {} }),
    destination: applyConnectTimeout(job.destination, next),
    ...(task.register && !timing.background && { isRegistered: true }),
    hidden: job.hidden || next.hidden,
    number: settings.hasSequentialJids
      ? allocateJobNumber(host.playState)
      : computeJobKey({ stack: position.stack, task: position.id, itemIndex, attempt, part: next.key }),
  };
  return { kind: "wait", afterSeconds };
}

function allocateJobNumber(state: HostPlayState): number {
  state.jobCount = (state.jobCount ?? 0) + 1;
  return state.jobCount - 1;
}

function resolveTaskModule({ position: { task }, scope }: TaskCall): ModuleRef {
  if (task.call.kind === "module") return task.call.module;
  const name = renderText(task.action, scope);
  const modules = task.call.kind === "computed" ? task.call.modules : {};
  if (Object.hasOwn(modules, name)) return modules[name] as ModuleRef;
  throw new HostwaveError(
    "module_not_stored",
    `the module's name rendered to "${name}", which was not stored at submit. Write a separate task for that module, with a when condition.`,
  );
}

/** Adds the result keys for `async` and `timeout`, and the echoed keys of the job that `async_status` queried. */
function addJobResultKeys(
  { host, position, scope }: TaskCall,
  outcome: Outcome,
  job: JobSpec | undefined,
): Outcome {
  if (!job || !outcome.result) return outcome;
  const queriedKeys = job.queriedAction && getEchoedKeys(job.queriedAction);
  const asyncKeys = position.task.async
    ? { ansible_job_id: getJid(host, job), started: true, finished: true }
    : {};
  const period =
    outcome.state === "timed_out" && renderTimeLimit("timeout", position.keywords.timeout, scope);
  // The limit of `async` also ends a job as `timed_out`, but does not satisfy the `timedout` test.
  const timedOut = period === job.timeLimit && { timedout: { period } };
  return { ...outcome, result: { ...asyncKeys, ...queriedKeys, ...timedOut, ...outcome.result } };
}

function memoize<Value>(compute: () => Value): () => Value {
  let value: Value | undefined;
  return () => {
    value ??= compute();
    return value;
  };
}
