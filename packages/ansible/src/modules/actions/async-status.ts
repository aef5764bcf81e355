import { throwBadArguments } from "../arguments/parse.ts";
import type { ArgumentReader } from "../arguments/reader.ts";
import type { Action } from "../model/action.ts";
import { type BuiltinAction, createMainJob, skipCall } from "../model/call.ts";

export const asyncStatus: BuiltinAction = {
  parameters: ["jid", "mode"],
  requiredArguments: [["jid"]],
  isHostIndependent: true,
  begin: ({ options, checkMode }) =>
    checkMode && options.getString("mode") === "cleanup"
      ? skipCall("A job's output is not removed in check mode.")
      : createMainJob(buildAsyncStatusAction(options)),
};

function buildAsyncStatusAction(options: ArgumentReader): Action {
  const [jid = "", mode = "status"] = [options.getString("jid"), options.getString("mode")];
  if (!/^\w[\w.-]{0,127}$/.test(jid)) throwBadArguments("jid must be a job's id or a run's id");
  if (mode !== "status" && mode !== "cleanup") throwBadArguments("mode must be status or cleanup");
  return { module: "async_status", jid, mode };
}
