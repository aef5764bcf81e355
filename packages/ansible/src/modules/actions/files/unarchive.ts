import { parseBoolean } from "#jinja/values/conversion";
import { throwBadArguments } from "../../arguments/parse.ts";
import type { Action } from "../../model/action.ts";
import { type BuiltinAction, completeCall, createMainJob, skipCall } from "../../model/call.ts";
import { buildModuleAction, getRequiredModule, omitArguments } from "../external/python.ts";
import { findRegularFile, getUploadPayload, isLiterallyRemote, toFileUses } from "./sources.ts";

export const unarchive: BuiltinAction<{ action: Action; creates: string }> = {
  requiredArguments: [["src"], ["dest"]],
  requiredModules: ["unarchive"],
  // `copy: false` is the old way to say `remote_src: true`.
  listFileUses: (args) =>
    isLiterallyRemote(args) || parseBoolean(String(args.copy)) === false ? [] : toFileUses(args.src),
  begin(call) {
    const { args, options } = call;
    if ("copy" in args && "remote_src" in args)
      throwBadArguments("unarchive takes copy or remote_src, but not both");
    const isRemote = options.getBoolean("remote_src", !options.getBoolean("copy", true));
    const source = isRemote
      ? undefined
      : getUploadPayload(findRegularFile(options.getString("src") ?? "", "files", call), call);
    const action = buildModuleAction(
      getRequiredModule(call.module, "unarchive"),
      { ...omitArguments(args, "copy", "decrypt"), remote_src: isRemote },
      call,
      source && [{ at: ["src"], source }],
    );
    const creates = options.getString("creates");
    if (!creates) return createMainJob(action);
    // The module ignores `creates`. Checking it first also avoids uploading the archive.
    const probe = { module: "shell", line: ":", trim: true, creates, checkMode: true } as const;
    return { kind: "job", key: "creates", action: probe, state: { action, creates } };
  },
  handleOutcome({ action, creates }, outcome) {
    if (outcome.state === "skipped") return skipCall(`skipped, since ${creates} exists`);
    return outcome.state === "ok" ? createMainJob(action) : completeCall(outcome);
  },
};
