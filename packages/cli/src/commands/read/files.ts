import { join, resolve } from "node:path";
import type { Command } from "commander";
import type { Run } from "#controller/api/fleet";
import { addLimitFlag, addRunArgument, createRunAction, type LimitFlags } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { parseNonEmpty } from "../../flags/values.ts";
import { writeFiles } from "../../follow/fetched-files.ts";
import { ExitCode } from "../../terminal/exit-code.ts";
import { printJson, printLine, printNotice } from "../../terminal/output.ts";
import { sanitizeLine } from "../../terminal/sanitize.ts";

interface FilesFlags extends JsonFlags, LimitFlags {
  into?: string;
  list?: boolean;
}

export function defineFilesCommand(command: Command): void {
  addLimitFlag(addRunArgument(command))
    .option("--into <dir>", "write each file's full path under this directory", parseNonEmpty)
    .option("--list", "list the files, and write nothing");
  addJsonFlag(command).action(createRunAction(writeRunFiles));
}

async function writeRunFiles(run: Run, { limit, into, list, json }: FilesFlags): Promise<void> {
  const stored = await run.files({ limit });
  const requested = stored.map((file) => (into ? { ...file, path: join(resolve(into), file.path) } : file));
  const listed = list ? requested : await writeFiles(requested);
  if (listed.length < requested.length) process.exitCode = ExitCode.error;
  if (json) return printJson({ run: run.id, files: listed });
  for (const { host, path } of listed) await printLine(sanitizeLine(`${host} | ${path}`));
  if (stored.length === 0) printNotice(`Run ${run.id} has fetched no file.`);
}
