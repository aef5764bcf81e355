import { isDict } from "#jinja/values/conversion";
import type { Arguments } from "../../arguments/parse.ts";
import { type BuiltinAction, createMainJob, skipCall } from "../../model/call.ts";
import { buildModuleAction, getRequiredModule } from "../external/python.ts";
import { findRegularFile, getUploadPayload, isLiterallyRemote, toFileUses } from "./sources.ts";

export const uri: BuiltinAction = {
  requiredModules: ["uri"],
  listFileUses: (args) =>
    isLiterallyRemote(args) ? [] : listUploads(args).flatMap(({ path }) => toFileUses(path)),
  begin(call) {
    if (call.checkMode) return skipCall("This action (uri) does not support check mode.");
    const files = (call.options.getBoolean("remote_src", false) ? [] : listUploads(call.args)).map(
      ({ at, path }) => {
        const source = getUploadPayload(findRegularFile(String(path), "files", call), call);
        return { at, source, name: at[0] === "body" ? source.name : undefined };
      },
    );
    return createMainJob(buildModuleAction(getRequiredModule(call.module, "uri"), call.args, call, files));
  },
};

/** Returns the arguments that name a controller file: `src`, or the files of a multipart form. */
function listUploads({ src, body, body_format }: Arguments): { at: string[]; path: unknown }[] {
  if (src) return [{ at: ["src"], path: src }];
  if (body_format !== "form-multipart" || !isDict(body)) return [];
  return Object.entries(body).flatMap(([field, part]) =>
    isDict(part) && part.filename && !part.content
      ? [{ at: ["body", field, "filename"], path: part.filename }]
      : [],
  );
}
