// Finds custom modules in the `-M` directories and in `library/`.
import { readdir, stat } from "node:fs/promises";
import { basename, delimiter, extname, join, resolve } from "node:path";
import { expandHome } from "#core/files/paths";
import type { LocalFile } from "#core/files/payload";
import { ARGUMENTS_MARKER, type ArgumentConvention } from "./model/action.ts";

/** Files in a library directory that are not modules. */
const NON_MODULE_FILE = /(\.(md|rst|txt|ya?ml|json|ini|pyc|pyo|swp|bak|orig|rpm|ps1)|~)$/;

export function listLibraryDirectories(modulePaths: string[], baseDir: string): string[] {
  const dirs = modulePaths.flatMap((paths) => paths.split(delimiter)).filter(Boolean);
  return [...dirs.map((dir) => resolve(expandHome(dir))), resolve(baseDir, "library")];
}

/** The file called `name`, with or without an extension, in the first directory that has one. */
export async function findModule(name: string, dirs: string[]): Promise<string | undefined> {
  for (const dir of dirs) {
    const entries = await readdir(dir, { recursive: true }).catch((): string[] => []);
    const matches = entries
      .filter((entry) => [basename(entry), basename(entry, extname(entry))].includes(name))
      .filter((entry) => !NON_MODULE_FILE.test(entry))
      .sort((a, b) => a.length - b.length);
    for (const entry of matches) {
      const status = await stat(join(dir, entry)).catch(() => undefined);
      if (status?.isFile()) return join(dir, entry);
    }
  }
  return undefined;
}

export function detectArgumentConvention({ payload, bytes }: LocalFile): ArgumentConvention {
  if (payload.interpreter.length === 0) return "json";
  const source = bytes.toString("latin1");
  const markers = source.split(ARGUMENTS_MARKER).length - 1;
  if (markers > 0) return { markers };
  return source.includes("WANT_JSON") ? "json" : "pairs";
}
