import { join } from "node:path";
import { compilePythonRegex, findFirstMatch } from "#jinja/python/regex";
import { decodeByteEscapes } from "#jinja/values/escapes";
import { throwBadArguments } from "../../arguments/parse.ts";
import { type BuiltinAction, type Call, createMainJob } from "../../model/call.ts";
import type { CopyAction } from "../../model/copy-action.ts";
import { buildModuleAction, getRequiredModule, omitArguments } from "../external/python.ts";
import { beginInstall, handleProbeOutcome, INSTALL_PARAMETERS } from "./install.ts";
import { findSource, getUploadPayload, isLiterallyRemote, toFileUses } from "./sources.ts";

const NEWLINE = Buffer.from("\n");

/** The fragments are on the host unless `remote_src` is false, in which case they are concatenated here. */
export const assemble: BuiltinAction<CopyAction> = {
  parameters: [
    ...["src", ...INSTALL_PARAMETERS],
    ...["remote_src", "delimiter", "regexp", "ignore_hidden", "decrypt"],
  ],
  requiredArguments: [["src"], ["dest"]],
  requiredModules: ["assemble"],
  listFileUses: (args) => (args.remote_src == null || isLiterallyRemote(args) ? [] : toFileUses(args.src)),
  begin(call) {
    const { options, args, files } = call;
    if (options.getBoolean("remote_src", true)) {
      return createMainJob(
        buildModuleAction(getRequiredModule(call.module, "assemble"), omitArguments(args, "decrypt"), call),
      );
    }
    if (!options.getBoolean("decrypt", true))
      throwBadArguments("assemble always decrypts vault fragments, so decrypt cannot be false");
    const paths = listFragments(call);
    const bytes = joinFragments(
      paths.map((path) => files.read(path)),
      options.getString("delimiter"),
    );
    const containsSecrets = paths.some((path) => getUploadPayload(path, call).encrypted);
    const source = { content: bytes.toString("base64"), encoding: "base64" } as const;
    return beginInstall(source, call, containsSecrets, { bareDiff: true });
  },
  handleOutcome: handleProbeOutcome,
};

function listFragments(call: Call): string[] {
  const { options, files } = call;
  const directory = findSource(options.getString("src") ?? "", "files", call);
  if (files.getStatus(directory)?.kind !== "directory")
    throwBadArguments(`Source (${directory}) is not a directory`);
  const regex = compileRegexp(options.getString("regexp") ?? "");
  return files
    .list(directory)
    .filter(
      (name) =>
        findFirstMatch(regex, name) && !(options.getBoolean("ignore_hidden", false) && name.startsWith(".")),
    )
    .map((name) => join(directory, name))
    .filter((path) => files.getStatus(path)?.kind === "file");
}

/** Concatenates `fragments`. Every delimiter, and every fragment except the last, ends with a newline. */
function joinFragments(fragments: Buffer[], delimiter: string | undefined): Buffer {
  const separator = delimiter ? [decodeByteEscapes(delimiter), NEWLINE] : [];
  return Buffer.concat(
    fragments.flatMap((fragment, index) => {
      if (index === fragments.length - 1) return [fragment];
      return [fragment, ...(fragment.subarray(-1).equals(NEWLINE) ? [] : [NEWLINE]), ...separator];
    }),
  );
}

function compileRegexp(expression: string): RegExp {
  try {
    return compilePythonRegex(expression);
  } catch {
    return throwBadArguments("regexp must be a regular expression");
  }
}
