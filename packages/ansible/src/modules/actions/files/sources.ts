// Resolves the controller files that a call names.

import { resolve } from "node:path";
import { HostwaveError } from "#core/errors";
import { expandHome } from "#core/files/paths";
import type { Payload } from "#core/files/payload";
import { isUnsafe } from "#jinja/environment/scope";
import { parseBoolean, toText } from "#jinja/values/conversion";
import type { Arguments } from "../../arguments/parse.ts";
import type { Call, CallContext, FileUse } from "../../model/call.ts";

/** Returns the absolute path of a file or directory. In each `searchPath` directory, `kind/` is tried first. */
export function findSource(
  path: string,
  kind: FileUse["kind"],
  { files, searchPath }: Pick<CallContext, "files" | "searchPath">,
): string {
  const expanded = expandHome(path);
  const candidates = searchPath.flatMap((directory) => [
    resolve(directory, kind, expanded),
    resolve(directory, expanded),
  ]);
  const found = candidates.find((candidate) => files.getStatus(candidate));
  if (found) return found;
  throw new HostwaveError(
    "file_not_found",
    `cannot find ${path}; looked for ${[...new Set(candidates)].join(" and ")}`,
  );
}

/** Like `findSource`, but throws `not_a_file` for a directory. */
export function findRegularFile(path: string, kind: FileUse["kind"], context: CallContext): string {
  const found = findSource(path, kind, context);
  if (context.files.getStatus(found)?.kind === "file") return found;
  throw new HostwaveError("not_a_file", `${found} is a directory; name a file in it`);
}

/** Returns the `FileUse` for an unrendered path argument, or an empty list if the argument is absent. */
export function toFileUses(unrendered: unknown, kind: FileUse["kind"] = "files"): FileUse[] {
  if (unrendered == null || unrendered === "") return [];
  return [{ path: isUnsafe(unrendered) ? unrendered.__ansible_unsafe : toText(unrendered), kind }];
}

/** Whether `remote_src` is literally true. A template may render to false, so its file is stored anyway. */
export function isLiterallyRemote({ remote_src }: Arguments): boolean {
  return parseBoolean(String(remote_src)) === true;
}

/** Returns the payload to upload. A vault file is decrypted unless `decrypt` is false. */
export function getUploadPayload(path: string, { files, options }: Call): Payload {
  const decrypt = options.getBoolean("decrypt", true);
  const file = files.getPayload(path, { decrypt });
  if (decrypt || !file.encrypted) return file;
  return { ...file, ...file.encrypted, encrypted: undefined };
}
