// The variables that a task's result sets.
import type { ModuleResult } from "#core/model/outcome";
import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import { isDict } from "#jinja/values/conversion";
import type { Variables } from "#jinja/values/variables";
import { applyHashBehaviour, type VariableChanges } from "../../plan/host-variables.ts";
import type { Task } from "../../plan/playbook-plan.ts";
import type { HostContext } from "../state/host-context.ts";

/** These facts are dropped, so that a host cannot redirect its later steps to another address or user. */
const LOGIN_VARIABLES =
  /^(hostwave_|ansible_(host$|port|user$|connection|pass|private_key|ssh_(?!host_key_\w+_public)|become|sudo|su_|doas_|shell_|remote_tmp|async_dir|.*_interpreter$|timeout|host_key))/;

export function extractFacts({ call, action }: Task, { ansible_facts: facts }: ModuleResult): Variables {
  if (!isDict(facts) || stripBuiltinPrefix(action) === "debug") return {};
  if (call.kind === "controller") return facts;
  return Object.fromEntries(Object.entries(facts).filter(([name]) => !LOGIN_VARIABLES.test(name)));
}

/** Stores the variables in `result` for the host, or for `delegate` under `delegate_facts`. */
export function storeResultVariables(
  host: HostContext,
  task: Task,
  result: ModuleResult,
  delegate: string | undefined,
): void {
  const facts = extractFacts(task, result);
  const variables = task.implicit ? { ...facts, module_setup: true } : facts;
  if (Object.keys(variables).length === 0) return;
  const { hashBehaviour } = host.run.plan.settings;
  const change: VariableChanges = {};
  for (const kind of getVariableKinds(task, result)) {
    change[kind] = delegate ? variables : applyHashBehaviour(host.variables[kind], variables, hashBehaviour);
  }
  if (delegate) host.shareChange({ kind: "facts", host: delegate, ...change });
  else host.setVariables(change);
}

function getVariableKinds({ call }: Task, result: ModuleResult): (keyof VariableChanges)[] {
  if (call.kind !== "controller") return ["facts"];
  if (call.name === "include_vars") return ["included"];
  return result.cacheable ? ["facts", "values"] : ["values"];
}
