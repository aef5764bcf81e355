import type { Arguments } from "#ansible/modules/arguments/parse";
import type { ModuleResult } from "#core/model/outcome";
import type { Task } from "../../plan/playbook-plan.ts";
import type { TaskCall } from "./task-call.ts";

/** An action that runs no job on a host. It changes the control flow or the variables of a play. */
export interface ControllerAction {
  /** If undefined, any parameter is accepted. */
  parameters?: string[];
  /** The parameter that receives a free-form value, as in `include_vars: site.yml`. */
  freeForm?: string;
  /** Throws `bad_arguments` if the unrendered `args` are invalid. */
  checkArguments?(args: Arguments): void;
  /** Whether one host runs it on behalf of its batch, as with `run_once`. */
  isBatchWide?(args: Task["args"]): boolean;
  /** It can change which hosts the later plays have. */
  changesHosts?: boolean;
  /** Returns the result, or the seconds to wait before the next call, which finds `state` in `current.call`. */
  run(args: Arguments, call: TaskCall): ModuleResult | { waitSeconds: number; state: unknown };
}
