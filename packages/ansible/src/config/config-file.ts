import { homedir } from "node:os";
import { join } from "node:path";
import { FileError, type Warn } from "#core/files/file-error";
import { expandPath } from "#core/files/paths";
import { statIfExists } from "../files/disk.ts";
import { rejectMarkdownFence } from "../files/paste-errors.ts";
import type { ProgramContext } from "../files/program.ts";
import { readText } from "../files/text.ts";

export interface ConfigEntry {
  value: string;
  readonly line: number;
}

/** The first of ANSIBLE_CONFIG, ./ansible.cfg, ~/.ansible.cfg and /etc/ansible/ansible.cfg that exists. */
export function findConfigFile({ cwd, env }: ProgramContext, warn: Warn): string | undefined {
  if (env.ANSIBLE_CONFIG) {
    const configuredPath = expandPath(env.ANSIBLE_CONFIG, cwd, env);
    const path = statIfExists(configuredPath)?.isDirectory()
      ? join(configuredPath, "ansible.cfg")
      : configuredPath;
    if (statIfExists(path)) return path;
    warn(`ANSIBLE_CONFIG names ${path}, which does not exist.`);
  }
  const local = join(cwd, "ansible.cfg");
  if (statIfExists(local)) {
    // In a world-writable directory any user could have created the file, and it can name programs to run.
    if (((statIfExists(cwd)?.mode ?? 0) & 0o002) === 0) return local;
    warn(`${local} is ignored because anyone can write to its directory. Set ANSIBLE_CONFIG to use it.`);
  }
  return [join(env.HOME ?? homedir(), ".ansible.cfg"), "/etc/ansible/ansible.cfg"].find((path) =>
    statIfExists(path),
  );
}

/** Entries by `section.key`, in the dialect of Python's configparser. */
export function readConfigFile(path: string): Map<string, ConfigEntry> {
  const content = readText(path);
  rejectMarkdownFence(content, path);
  const entries = new Map<string, ConfigEntry>();
  let section: string | undefined;
  let currentEntry: { entry: ConfigEntry; indent: number } | undefined;
  for (const [index, raw] of content.split("\n").entries()) {
    const text = raw.replace(/^\s*#.*|(^|\s);.*/, "").trim();
    if (text === "") continue;
    const indent = raw.search(/\S/);
    if (currentEntry && indent > currentEntry.indent) {
      currentEntry.entry.value = `${currentEntry.entry.value}\n${text}`.trim();
      continue;
    }
    const header = /^\[(.+)\]/.exec(text);
    if (header) {
      [section, currentEntry] = [header[1], undefined];
      continue;
    }
    const [, key, value = ""] = /^([^=:]+?)\s*[=:]\s*(.*)$/.exec(text) ?? [];
    const line = index + 1;
    if (!key) throw new FileError(path, line, "expected [section] or name = value.");
    if (!section)
      throw new FileError(path, line, "a setting comes before any section. Add [defaults] above it.");
    const name = `${section}.${key.toLowerCase()}`;
    if (entries.has(name)) throw new FileError(path, line, `${key} is set twice in [${section}]. Keep one.`);
    currentEntry = { entry: { value, line }, indent };
    entries.set(name, currentEntry.entry);
  }
  return entries;
}
