import { stripBuiltinPrefix } from "#jinja/environment/plugin-name";
import type { Scope } from "#jinja/environment/scope";
import { evaluateExpression } from "../../templating/render.ts";
import { throwBadArguments } from "../arguments/parse.ts";
import { ArgumentReader } from "../arguments/reader.ts";
import type { Action } from "../model/action.ts";
import { type BuiltinAction, completeCall, createMainJob } from "../model/call.ts";
import { buildModuleAction, omitArguments } from "./external/python.ts";

const FACTS_MODULES = "ansible_facts_modules";

/** Runs Ansible's `setup` if Ansible is installed and the host has Python. The call state is the fallback action. */
export const setup: BuiltinAction<Action> = {
  parameters: ["filter", "gather_subset", "gather_timeout", "fact_path", "parallel"],
  optionalModules: ["setup"],
  begin(call) {
    if (call.module.name === "gather_facts") rejectOtherFactsModules(call.scope);
    const fallbackAction = buildBasicFactsAction(call.options);
    const module = call.module.uses?.setup;
    if (!module) return createMainJob(fallbackAction);
    const args = { ...call.getModuleDefaults(module), ...omitArguments(call.args, "parallel") };
    return { ...createMainJob(buildModuleAction(module, args, call)), state: fallbackAction };
  },
  handleOutcome: (fallbackAction, outcome) =>
    outcome.error?.code === "no_python"
      ? { ...createMainJob(fallbackAction), key: "basic" }
      : completeCall(outcome),
};

function rejectOtherFactsModules(scope: Scope): void {
  if (!scope.findLayer(FACTS_MODULES)) return;
  const names =
    new ArgumentReader({ [FACTS_MODULES]: evaluateExpression(FACTS_MODULES, scope) }).getList(
      FACTS_MODULES,
    ) ?? [];
  const other = names.find((name) => !["smart", "setup"].includes(stripBuiltinPrefix(name.trim())));
  if (other)
    throwBadArguments(
      `gather_facts runs only setup, but ${FACTS_MODULES} names ${other}; call it in a task instead`,
    );
}

/** Gathers the facts that POSIX sh can determine. They are cheap, so `gather_subset` is ignored. */
function buildBasicFactsAction(options: ArgumentReader): Action {
  return { module: "setup", filter: options.getList("filter") };
}
