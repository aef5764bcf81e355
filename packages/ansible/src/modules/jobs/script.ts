import { HostwaveError } from "#core/errors";
import type { JobScript } from "#core/model/job";
import type { Destination } from "#core/model/target";
import facts from "#remote/modules/facts.sh?raw";
import type { Action } from "../model/action.ts";
import { buildPythonScript } from "../python/script.ts";
import { ScriptBuilder, type ScriptContext } from "../scripts/builder.ts";
import { writeCopy } from "../scripts/copy.ts";
import { writeCustom } from "../scripts/custom.ts";
import { writeFetch } from "../scripts/fetch.ts";
import { writeProcess } from "../scripts/process.ts";

/** Applies the host's configured `shell`. `raw` uses it only under `become`, and otherwise uses the login shell. */
export function withShell(action: Action, { shell, become }: Destination): Action {
  if (action.module !== "shell" && !(action.module === "raw" && become)) return action;
  return { ...action, executable: action.executable ?? shell };
}

/**
 * Returns the script that a host runs for `action`. Throws a `HostwaveError` that should fail the host before
 * launch.
 */
export function buildJobScript(action: Action, context: ScriptContext): JobScript {
  if (action.module === "python") return buildPythonScript(action, context);
  const builder = new ScriptBuilder(context);
  switch (action.module) {
    case "command":
    case "shell":
    case "raw":
    case "script":
      writeProcess(builder, action, Boolean(action.secrets));
      break;
    case "copy":
      writeCopy(builder, action);
      break;
    case "custom":
      writeCustom(builder, action);
      break;
    case "fetch":
      writeFetch(builder, action);
      break;
    case "setup":
      builder.addLine("hw_print_facts", facts);
      break;
    case "ping":
      builder.addLine(":");
      break;
    case "async_status":
      throw new HostwaveError("no_job", "async_status queries an existing job and does not run one");
  }
  return builder.build();
}
