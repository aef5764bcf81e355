import { join, resolve } from "node:path";
import { deduplicateWarnings, type Warn } from "#core/files/file-error";
import type { Environment } from "#core/files/paths";
import { convertPasswordToBytes } from "#core/secrets/password";
import { type AnsibleConfig, loadAnsibleConfig } from "../config/config.ts";
import { statIfExists } from "../files/disk.ts";
import type { ProgramContext } from "../files/program.ts";
import { readPassword, Vault } from "../files/vault.ts";
import { combineLayers } from "../yaml/values.ts";
import { readExtraVars } from "./extra-vars.ts";
import { Graph } from "./model/graph.ts";
import { Inventory } from "./model/inventory.ts";
import { Precedence } from "./model/precedence.ts";
import { VarsDirectory } from "./model/vars-directory.ts";
import { findSources } from "./sources/find.ts";
import { readSources } from "./sources/read.ts";

const DEFAULT_INVENTORY = "/etc/ansible/hosts";

export type { Inventory };

export interface InventoryOptions {
  /** Files, directories, scripts, comma lists, or `-` for stdin. None means what Ansible's settings name. */
  readonly sources?: readonly string[];
  /** The forms of `-e`: `name=value`, JSON, YAML or `@file`. */
  readonly extraVars?: readonly (string | Record<string, unknown>)[];
  readonly vaultPasswordFiles?: readonly string[];
  readonly vaultPasswords?: readonly string[];
  /** Its `group_vars/` and `host_vars/` apply too. By default, the working directory. */
  readonly playbookDir?: string;
  readonly cwd?: string;
  readonly env?: Environment;
  readonly onWarning?: Warn;
}

export async function loadInventory(options: InventoryOptions = {}): Promise<Inventory> {
  const { cwd = process.cwd(), env = process.env } = options;
  const onWarning = deduplicateWarnings(options.onWarning ?? (() => {}));
  const config = loadAnsibleConfig({ cwd, env, onWarning });
  const { hashBehaviour = "replace", hostPatternMismatch = "warning" } = config;
  const vault = await createVault(options, config, { cwd, env });
  const context = { cwd, env, config, vault, onWarning };
  const extraLayers = (options.extraVars ?? []).map((item) => readExtraVars(item, context));
  const extraVars = combineLayers(extraLayers, hashBehaviour);

  const graph = new Graph(hashBehaviour);
  const names = options.sources?.length ? options.sources : getDefaultSources(config, onWarning);
  const { sources, directories } = await findSources(names, context);
  await readSources(graph, sources, { ...context, extraVars });
  graph.finish(onWarning);

  directories.push(resolve(cwd, options.playbookDir ?? config.playbookDir ?? "."));
  // If a directory appears twice, only its last occurrence affects precedence.
  const distinct = directories.filter((directory, index) => directories.lastIndexOf(directory) === index);
  const createVarsDirectories = (name: string): VarsDirectory[] =>
    distinct.map((directory) => new VarsDirectory(join(directory, name), context));
  const precedence = new Precedence(
    graph,
    createVarsDirectories("group_vars"),
    createVarsDirectories("host_vars"),
  );
  precedence.checkGroupFiles();

  return new Inventory({ graph, precedence, extraVars, vault, cwd, onWarning, hostPatternMismatch });
}

function getDefaultSources(config: AnsibleConfig, warn: Warn): readonly string[] {
  if (config.inventory) return config.inventory;
  if (statIfExists(DEFAULT_INVENTORY)) return [DEFAULT_INVENTORY];
  warn("No inventory was named, so the only host is localhost. Pass -i, or set ANSIBLE_INVENTORY.");
  return [];
}

async function createVault(
  options: InventoryOptions,
  config: AnsibleConfig,
  context: ProgramContext,
): Promise<Vault> {
  const files = [options.vaultPasswordFiles, config.vaultPasswordFile, config.vaultIdentityList];
  const passwords = (options.vaultPasswords ?? []).map(convertPasswordToBytes);
  // Read sequentially, because a password script may prompt the user.
  for (const file of files.flatMap((names) => names ?? [])) {
    const password = await readPassword(file, context);
    if (password) passwords.push(password);
  }
  return new Vault(passwords);
}
