import { resolveDestination } from "#ansible/inventory/destination";
import { throwBadArguments } from "#ansible/modules/arguments/parse";
import type { Action } from "#ansible/modules/model/action";
import { renderPreservingFloats, renderText } from "#ansible/templating/render";
import type { Destination } from "#core/model/target";
import type { Scope } from "#jinja/environment/scope";
import { isDict, toText } from "#jinja/values/conversion";
import { isUndefinedError } from "#jinja/values/types";
import { renderBoolean, renderNumber, renderString, renderTimeLimit } from "../../evaluation/keywords.ts";
import type { JobSpec } from "../../plan/program.ts";
import type { HostContext } from "../state/host-context.ts";
import type { StepPosition } from "../state/traversal.ts";
import { findBackgroundJob } from "./background.ts";

/** The settings shared by all jobs of one attempt. */
export type JobSettings = Pick<JobSpec, "destination" | "environment" | "hidden">;

/** `login` has the variables of `target`, which is the host itself unless the task delegates. */
export function buildJobSettings(
  host: HostContext,
  position: StepPosition,
  scope: Scope,
  target: { name: string; login: Scope },
): JobSettings {
  return {
    destination: resolveJobDestination(host, position, scope, target),
    environment: renderEnvironment(position, scope),
    hidden: renderBoolean("no_log", position.keywords.noLog, scope),
  };
}

/** Renders `timeout`, `async` and `poll` into job fields. `async` applies only to a call's main job. */
export function renderJobTiming(
  { task, keywords }: StepPosition,
  scope: Scope,
  job: { isMain: boolean; timeLimits: (number | undefined)[] },
): Partial<JobSpec> {
  const limit = job.isMain ? renderTimeLimit("async", task.async, scope) : undefined;
  const poll = limit ? renderNumber("poll", task.poll, scope) : undefined;
  const limits = [limit, renderTimeLimit("timeout", keywords.timeout, scope), ...job.timeLimits].filter(
    Boolean,
  ) as number[];
  return {
    ...(limits.length > 0 && { timeLimit: Math.min(...limits) }),
    ...(poll === 0 && { background: true }),
    ...(poll ? { pollInterval: poll } : {}),
  };
}

export function buildJobSpec(
  host: HostContext,
  baseAction: Action,
  jobSettings: JobSettings,
): Omit<JobSpec, "number"> {
  // An action with secrets is kept out of the host's process list.
  const isSecret = jobSettings.hidden || host.decryptedSecrets.size > 0;
  const secrets = [...new Set([...(baseAction.secrets ?? []), ...host.decryptedSecrets])];
  const job = { ...jobSettings, action: isSecret ? { ...baseAction, secrets } : baseAction };

  const queried = baseAction.module === "async_status" ? findBackgroundJob(host, baseAction.jid) : undefined;
  if (!queried) return job;
  const queriedJob = queried.job;
  // Query the job with the destination and user that started it.
  return {
    ...job,
    destination: queriedJob.destination,
    hidden: job.hidden || queriedJob.hidden,
    queriedAction: queriedJob.action,
    queriedHandle: queried.handle,
  };
}

function resolveJobDestination(
  { run, playState }: HostContext,
  { keywords }: StepPosition,
  scope: Scope,
  target: { name: string; login: Scope },
): Destination {
  const flags = run.plan.login;
  const defaults = {
    ...flags,
    user: renderString(keywords.remoteUser, scope) ?? flags.user,
    port: renderNumber("port", keywords.port, scope) ?? flags.port,
    connection: renderString(keywords.connection, scope) ?? flags.connection,
    become: renderBoolean("become", keywords.become, scope) ?? flags.become,
    becomeUser: renderString(keywords.becomeUser, scope) ?? flags.becomeUser,
    becomeMethod: renderString(keywords.becomeMethod, scope) ?? flags.becomeMethod,
    becomeExe: renderString(keywords.becomeExe, scope) ?? flags.becomeExe,
    becomeFlags: renderString(keywords.becomeFlags, scope) ?? flags.becomeFlags,
  };
  return resolveDestination(target.name, target.login, {
    ...defaults,
    loginEpoch: playState.loginEpoch ?? flags.loginEpoch,
  });
}

function renderEnvironment({ task, keywords }: StepPosition, scope: Scope): Record<string, string> {
  const entries = keywords.environment.flatMap((layer) => {
    try {
      const mappings = [renderPreservingFloats(layer, scope) ?? {}].flat();
      if (!mappings.every(isDict)) return throwBadArguments("environment must render to a mapping");
      return mappings.flatMap((variables) => Object.entries(variables));
    } catch (error) {
      // A play's `environment` may reference the facts that this task gathers.
      if (/(^|\.)(setup|gather_facts)$/.test(task.action) && isUndefinedError(error)) return [];
      throw error;
    }
  });
  return Object.fromEntries(entries.map(([name, value]) => [renderText(name, scope), toText(value)]));
}
