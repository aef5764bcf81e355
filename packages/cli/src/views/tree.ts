import { createHash } from "node:crypto";
import { access, constants, mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { getErrorMessage, HostwaveError } from "#core/errors";
import { toAnsibleResult } from "../format/outcome.ts";
import { toSafeJson } from "../terminal/sanitize.ts";
import type { View } from "./view.ts";

const MAX_NAME_BYTES = 255;
/** `O_NOFOLLOW` prevents a symbolic link in a shared directory from redirecting the write. */
const REPLACE = constants.O_WRONLY | constants.O_CREAT | constants.O_TRUNC | constants.O_NOFOLLOW;

/** Called before a run starts, so that an unwritable `dir` fails before any host is launched. */
export async function prepareTreeDirectory(dir: string): Promise<void> {
  try {
    await mkdir(dir, { recursive: true });
    await access(dir, constants.W_OK);
  } catch (error) {
    throw new HostwaveError("bad_tree", `--tree cannot write to ${dir}: ${getErrorMessage(error)}`);
  }
}

/** A file of JSON for each host, as `ansible --tree` writes. */
export function createTreeView(dir: string): View {
  return {
    async host(host) {
      const content = toSafeJson({ state: host.state, ...toAnsibleResult(host) });
      await writeFile(join(dir, toFileName(host.host)), `${content}\n`, { flag: REPLACE });
    },
  };
}

/** Maps `host` to a unique file name that cannot escape the directory. */
export function toFileName(host: string): string {
  const name = host.replace(/^\.|[%/\\\p{Cc}]/gu, (character) =>
    character === "." ? "%2E" : encodeURIComponent(character),
  );
  if (Buffer.byteLength(name) <= MAX_NAME_BYTES) return name;
  return `${[...name].slice(0, 40).join("")}%%${createHash("sha256").update(host).digest("hex")}`;
}
