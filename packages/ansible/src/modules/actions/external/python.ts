// A Python module from Ansible, a collection or the user's library. It runs unmodified on the host.
import { type Arguments, throwBadArguments } from "../../arguments/parse.ts";
import { type BuiltinAction, type Call, createMainJob, type ModuleRef } from "../../model/call.ts";
import type { PythonAction, PythonCode } from "../../model/python-action.ts";
import { buildPythonAction, type PythonCall } from "../../python/call.ts";

export const python: BuiltinAction = {
  begin(call) {
    if (call.module.fullName.startsWith("kubernetes.core.") && call.args.template != null) {
      throwBadArguments(
        `${call.module.name} cannot take template here; pass lookup('template', ...) as definition`,
      );
    }
    return createMainJob(buildModuleAction(call.module, call.args, call));
  },
};

/** Returns the action that runs a Python module with `args`, using the check, diff and no_log modes of `call`. */
export function buildModuleAction(
  { code }: ModuleRef,
  args: Arguments,
  call: Call,
  files?: PythonCall["files"],
): PythonAction {
  return buildPythonAction(code as PythonCode, args, { ...call, files });
}

/** Returns one of the modules in the action's `requiredModules`. */
export function getRequiredModule({ uses }: ModuleRef, name: string): ModuleRef {
  return uses?.[name] as ModuleRef;
}

export function omitArguments(args: Arguments, ...names: string[]): Arguments {
  return Object.fromEntries(Object.entries(args).filter(([name]) => !names.includes(name)));
}
