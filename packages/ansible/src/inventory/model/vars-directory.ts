import { extname, join } from "node:path";
import { listDirectory, listFiles, statIfExists } from "../../files/disk.ts";
import type { YamlOptions } from "../../yaml/document.ts";
import type { Mapping } from "../../yaml/values.ts";
import { readVarsFile } from "../../yaml/vars-file.ts";

const EXTENSIONS = ["", ".yml", ".yaml", ".json"];

/** One `group_vars/` or `host_vars/`. It is listed once, so a name with no file costs no system call. */
export class VarsDirectory {
  readonly #path: string;
  readonly #options: YamlOptions;
  readonly #entries: Set<string>;
  readonly #layerCache = new Map<string, Mapping[]>();

  constructor(path: string, options: YamlOptions) {
    this.#path = path;
    this.#options = options;
    this.#entries = new Set(statIfExists(path)?.isDirectory() ? listDirectory(path) : []);
  }

  /** Returns the names of the groups or hosts that have a file or directory here. */
  listNames(): string[] {
    return [...this.#entries]
      .filter((entry) => !/^\.|~$|\.(md|txt|rst|bak|orig|example|sample|dist)$/.test(entry))
      .map((entry) => entry.replace(/\.(ya?ml|json)$/, ""));
  }

  /**
   * Returns the variables of each file for `name`, lowest precedence first. Only the first matching entry is
   * read.
   */
  readLayers(name: string): readonly Mapping[] {
    if (this.#entries.size === 0) return [];
    const entry = EXTENSIONS.map((extension) => name + extension).find((file) => this.#entries.has(file));
    if (entry === undefined) return [];
    const layers =
      this.#layerCache.get(entry) ??
      listFiles(join(this.#path, entry), isVarsEntry).map((file) => readVarsFile(file, this.#options));
    this.#layerCache.set(entry, layers);
    return layers;
  }
}

function isVarsEntry(name: string, path: string): boolean {
  const extension = extname(name);
  if (name.startsWith(".") || name.endsWith("~") || !EXTENSIONS.includes(extension)) return false;
  return !extension || !statIfExists(path)?.isDirectory();
}
