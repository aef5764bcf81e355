import type { ArgumentReader } from "../arguments/reader.ts";
import type { Action } from "../model/action.ts";
import { type BuiltinAction, createMainJob } from "../model/call.ts";

export const ping: BuiltinAction = {
  parameters: ["data"],
  isHostIndependent: true,
  begin: ({ options }) => createMainJob(buildPingAction(options)),
};

function buildPingAction(options: ArgumentReader): Action {
  return { module: "ping", data: options.getString("data") ?? "pong" };
}
