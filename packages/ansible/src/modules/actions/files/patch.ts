import { type BuiltinAction, createMainJob } from "../../model/call.ts";
import { buildModuleAction, getRequiredModule } from "../external/python.ts";
import { findRegularFile, getUploadPayload, isLiterallyRemote, toFileUses } from "./sources.ts";

const NAME = "ansible.posix.patch";

export const patch: BuiltinAction = {
  requiredModules: [NAME],
  listFileUses: (args) => (isLiterallyRemote(args) ? [] : toFileUses(args.src)),
  begin(call) {
    const src = call.options.getBoolean("remote_src", false) ? undefined : call.options.getString("src");
    const files = src
      ? [{ at: ["src"], source: getUploadPayload(findRegularFile(src, "files", call), call) }]
      : [];
    return createMainJob(buildModuleAction(getRequiredModule(call.module, NAME), call.args, call, files));
  },
};
