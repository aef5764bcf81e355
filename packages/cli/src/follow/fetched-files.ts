// Writes the files that a run fetched.
import { randomUUID } from "node:crypto";
import { chmod, lstat, mkdir, rename, rm, writeFile } from "node:fs/promises";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import type { Run } from "#controller/api/fleet";
import type { FetchedFile, RunStatus } from "#controller/api/reports";
import { getUserName } from "#controller/context/context";
import { getErrorMessage } from "#core/errors";
import { printNotice, printWarning } from "../terminal/output.ts";
import { sanitizeLine } from "../terminal/sanitize.ts";
import { formatCount } from "../terminal/text.ts";

/** Writes the fetched files if this user started the run on this machine. Returns false if a write failed. */
export async function writeFilesIfSubmitter(run: Run, { startedBy }: RunStatus): Promise<boolean> {
  const files = await run.files();
  // Otherwise the destination paths were chosen by another user, or for another machine.
  if (startedBy.user === getUserName() && startedBy.machine === hostname()) {
    return (await writeFiles(files)).length === files.length;
  }
  if (files.length > 0)
    printNotice(`The run fetched ${formatCount(files.length, "file")}: hostwave files ${run.id} --into DIR`);
  return true;
}

/** Returns the files that were written, and warns about the others. If two have the same path, the later wins. */
export async function writeFiles(files: FetchedFile[]): Promise<FetchedFile[]> {
  const written: FetchedFile[] = [];
  for (const file of files) {
    try {
      await writeFileAtomically(file);
      written.push(file);
    } catch (error) {
      printWarning(
        sanitizeLine(
          `cannot write ${file.path}: ${getErrorMessage(error)}. "hostwave files" writes it again.`,
        ),
      );
    }
  }
  return written;
}

/** Renaming never leaves a partial file, and does not follow a symbolic link at `path`. */
async function writeFileAtomically({ path, read }: FetchedFile): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const old = await lstat(path).catch(() => undefined);
  const partial = join(dirname(path), `.hostwave.${randomUUID()}`);
  try {
    await writeFile(partial, read(), { flag: "wx", mode: old?.isFile() ? 0o600 : 0o666 });
    if (old?.isFile()) await chmod(partial, old.mode & 0o777);
    await rename(partial, path);
  } finally {
    await rm(partial, { force: true });
  }
}
