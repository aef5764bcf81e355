import type { ModuleResult } from "#core/model/outcome";
import { renderArguments, renderModuleDefaults } from "../../evaluation/arguments.ts";
import { validateArgumentSpec } from "./argument-spec.ts";
import type { ControllerAction } from "./controller-action.ts";
import { runInclude } from "./include.ts";
import { includeVars } from "./include-vars.ts";
import { addHost, groupBy } from "./inventory.ts";
import { meta } from "./meta.ts";
import { pause } from "./pause.ts";
import { setFact, setStats } from "./set-fact.ts";
import type { CallProgress, TaskCall } from "./task-call.ts";
import { applyTaskTimeout } from "./task-timeout.ts";

export const controllerActions: Readonly<Record<string, ControllerAction>> = {
  add_host: addHost,
  group_by: groupBy,
  include_vars: includeVars,
  meta,
  pause,
  set_fact: setFact,
  set_stats: setStats,
  validate_argument_spec: validateArgumentSpec,
};

export function advanceControllerAction(call: TaskCall): CallProgress {
  const { position, current, scope } = call;
  const { call: callSpec } = position.task;
  if (callSpec.kind === "include")
    return completeAction(runInclude(callSpec, renderArguments(position.task, scope), call));
  const name = callSpec.kind === "controller" ? callSpec.name : "";
  const args = current.call?.args ?? {
    ...renderModuleDefaults(
      { name, fullName: name },
      { layers: position.keywords.moduleDefaults, groups: {} },
      scope,
    ),
    ...renderArguments(position.task, scope),
  };
  const result = (controllerActions[name] as ControllerAction).run(args, call);
  if (typeof result.waitSeconds !== "number") return completeAction(result);
  const { timeout, afterSeconds } = applyTaskTimeout(call, result.waitSeconds);
  current.call = { args, state: result.state, timeout };
  return { kind: "wait", afterSeconds };
}

function completeAction(result: ModuleResult): CallProgress {
  return {
    kind: "done",
    outcome: { state: "ok", started: false, result: { changed: false, failed: false, ...result } },
  };
}
