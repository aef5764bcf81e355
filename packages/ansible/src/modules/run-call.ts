// Drives a module call from its rendered arguments, through its jobs, to its outcome.
import { existsSync } from "node:fs";
import { join } from "node:path";
import type { ModuleResult, Outcome } from "#core/model/outcome";
import { addOutputLines } from "#core/text/words";
import { evaluateExpression } from "../templating/render.ts";
import { getBuiltinAction } from "./actions/registry.ts";
import type { Arguments } from "./arguments/parse.ts";
import { ArgumentReader } from "./arguments/reader.ts";
import { checkRenderedArguments } from "./call-arguments.ts";
import { type Action, getEchoedKeys } from "./model/action.ts";
import { type CallContext, type CallStep, completeCall, type ModuleRef } from "./model/call.ts";
import { findActionSecrets } from "./secrets.ts";

/** The state that a call keeps between jobs. */
export interface CallState {
  /** The state of the built-in action. If undefined, the current job is the last. */
  actionState?: unknown;
  secrets?: string[];
  /** The working directory of a local call's jobs. */
  directory?: string;
  /** The keys of the result that only repeat the task. */
  echo?: ModuleResult;
}

export interface CompletedJob {
  state: CallState;
  outcome: Outcome;
}

/** The states in which a job has a result. The others come from a cancel or from losing contact with the host. */
const RESULT_STATES = new Set<Outcome["state"]>(["ok", "failed", "timed_out", "skipped"]);

/** The keys that Ansible's result has even when they are empty. They are not stored. */
const createEmptyTimingKeys = (): ModuleResult => ({ start: null, end: null, delta: null });
const createEmptyDiffKey = (): ModuleResult => ({ diff: [] });
const EMPTY_KEYS: Record<string, () => ModuleResult> = {
  command: createEmptyTimingKeys,
  shell: createEmptyTimingKeys,
  copy: createEmptyDiffKey,
  template: createEmptyDiffKey,
};

/**
 * Returns the call's first job, the job after `previous`, or the call's outcome with the result for `register`.
 * Throws `Pending`, or a `HostwaveError` that should fail only this host.
 */
export function advanceCall(
  module: ModuleRef,
  args: Arguments,
  context: CallContext,
  previous?: CompletedJob,
): CallStep<CallState> {
  const next = previous
    ? continueCall(module, previous, context)
    : beginCall(module, args, context, getLocalDirectory(context));
  if (next.kind === "done") {
    const echo = next.skippedAction ? getEchoedKeys(next.skippedAction) : previous?.state.echo;
    return completeCall(toRegisteredOutcome(module, next.outcome, echo));
  }
  return next.key ? next : { ...next, state: { ...next.state, echo: getEchoedKeys(next.action) } };
}

/** Like `advanceCall` without `previous`, except that an outcome is returned in its stored form. */
export function beginCall(
  module: ModuleRef,
  args: Arguments,
  context: CallContext,
  directory?: string,
): CallStep<CallState> {
  checkRenderedArguments(module, args);
  const next = getBuiltinAction(module).begin({
    ...context,
    module,
    args,
    options: new ArgumentReader(args),
  });
  if (next.kind === "done") return next;
  const secrets = findActionSecrets(args, next.action, context.scope);
  return attachCallState(next, {
    // An action that has a list of secrets, even an empty one, is kept out of the host's process list.
    ...((secrets.length > 0 || context.noLog) && { secrets }),
    directory,
  });
}

export function continueCall(
  module: ModuleRef,
  { state, outcome }: CompletedJob,
  context: Pick<CallContext, "now" | "getModuleDefaults">,
): CallStep<CallState> {
  const action = getBuiltinAction(module);
  const shouldContinue = RESULT_STATES.has(outcome.state) || action.expectsOutage;
  if (state.actionState === undefined || !action.handleOutcome || !shouldContinue)
    return completeCall(outcome);
  return attachCallState(action.handleOutcome(state.actionState, outcome, { ...context, module }), state);
}

function attachCallState(next: CallStep, { secrets, directory }: CallState): CallStep<CallState> {
  if (next.kind === "done") return next;
  const action = directory ? resolveActionPaths(next.action, directory) : next.action;
  return {
    ...next,
    action: secrets ? { ...action, secrets } : action,
    state: { actionState: next.state, secrets, directory },
  };
}

/** As in Ansible, a playbook's local job starts in `playbook_dir`, if that exists on this machine. */
function getLocalDirectory({ scope, isLocal }: CallContext): string | undefined {
  if (!isLocal) return undefined;
  const directory = evaluateExpression("playbook_dir | default('')", scope);
  return typeof directory === "string" && existsSync(directory) ? directory : undefined;
}

function resolveActionPaths(action: Action, directory: string): Action {
  const resolvePath = (path: string): string => (/^[/~$]/.test(path) ? path : join(directory, path));
  if (action.module === "copy") {
    const { source } = action;
    const resolved = "remote" in source ? { ...source, remote: resolvePath(source.remote) } : source;
    return { ...action, source: resolved, dest: resolvePath(action.dest) };
  }
  if (action.module === "fetch") return { ...action, src: resolvePath(action.src) };
  if (action.module === "script" && action.checksGuardsFirst) {
    const [chdir, creates, removes] = [action.chdir, action.creates, action.removes].map(
      (path) => path && resolvePath(path),
    );
    return { ...action, chdir, creates, removes };
  }
  if (action.module === "python") return { ...action, chdir: directory };
  return "trim" in action ? { ...action, chdir: resolvePath(action.chdir ?? ".") } : action;
}

function toRegisteredOutcome({ builtin }: ModuleRef, outcome: Outcome, echo: ModuleResult = {}): Outcome {
  const { state, error } = outcome;
  if (!RESULT_STATES.has(state)) return outcome;
  const result = addOutputLines({
    changed: false,
    ...EMPTY_KEYS[builtin ?? ""]?.(),
    ...echo,
    ...outcome.result,
  });
  result.failed = state === "failed" || state === "timed_out";
  if (result.failed && error) result.msg ??= error.message;
  if (state === "timed_out" || error?.code === "timed_out") result.changed = false;
  // Ansible reports a command that `creates` or `removes` prevented as ok, and such a script as skipped.
  if (state === "skipped" && builtin !== "command" && builtin !== "shell") result.skipped = true;
  return { ...outcome, state: state === "skipped" && !result.skipped ? "ok" : state, result };
}
