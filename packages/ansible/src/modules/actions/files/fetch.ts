// The worker stores the fetched file with the run. The client that follows the run writes it to `dest`.
import { hash } from "node:crypto";
import { basename, join, normalize, resolve } from "node:path";
import { HostwaveError } from "#core/errors";
import { expandHome } from "#core/files/paths";
import { throwBadArguments } from "../../arguments/parse.ts";
import { type BuiltinAction, type Call, completeCall, createMainJob, skipCall } from "../../model/call.ts";
import { rejectUntrustedPath } from "./untrusted-path.ts";

/** The call state is the checksum of the file that already exists at `dest`. */
export const fetch: BuiltinAction<string> = {
  parameters: ["src", "dest", "flat", "fail_on_missing", "validate_checksum"],
  requiredArguments: [["src"], ["dest"]],
  checkUnrenderedArguments: (unrendered, scope) => rejectUntrustedPath("dest", unrendered.dest, scope),
  begin(call) {
    const { options, checkMode } = call;
    if (checkMode) return skipCall("check mode not (yet) supported for this module");
    const src = options.getString("src") || throwBadArguments("src cannot be empty");
    const dest = resolveDestination(src, call);
    const failOnMissing = options.getBoolean("fail_on_missing", true);
    return {
      ...createMainJob({ module: "fetch", src, dest, failOnMissing }),
      state: readLocalChecksum(dest, call),
    };
  },
  handleOutcome(localChecksum, outcome) {
    const { remote_checksum: _, remote_md5sum: __, ...result } = outcome.result ?? {};
    return completeCall(
      result.checksum === localChecksum ? { ...outcome, result: { ...result, changed: false } } : outcome,
    );
  },
};

function resolveDestination(src: string, { options, searchPath, host, files }: Call): string {
  const dest = options.getString("dest") || throwBadArguments("dest cannot be empty");
  const root = resolve(searchPath.at(-1) ?? ".", expandHome(dest));
  // Normalizing `src` as an absolute path keeps `..` from leaving the host's directory.
  const sourcePath = normalize(`/${src}`);
  if (!options.getBoolean("flat", false)) return join(root, encodeHostDirectoryName(host), sourcePath);
  const path = dest.endsWith("/") ? join(root, basename(sourcePath)) : root;
  if (files.getStatus(path)?.kind !== "directory") return path;
  throw new HostwaveError(
    "fetch_failed",
    `${path} is an existing directory; end dest with / to fetch into it`,
  );
}

function encodeHostDirectoryName(host: string): string {
  return host.replaceAll("/", "%2F").replace(/^\.(?=\.?$)/, "%2E");
}

function readLocalChecksum(path: string, { files }: Call): string | undefined {
  try {
    return files.getStatus(path)?.kind === "file" ? hash("sha1", files.read(path)) : undefined;
  } catch (error) {
    // An unreadable local file counts as different.
    if (error instanceof HostwaveError) return undefined;
    throw error;
  }
}
