import type { Command } from "commander";
import type { InventoryOptions } from "#controller/api/options";
import { printWarning } from "../terminal/output.ts";
import { addAliases } from "./alias.ts";
import { addLimitOption } from "./limit.ts";
import { collectValues } from "./values.ts";

export interface InventoryFlags {
  inventory?: string[];
  limit?: string;
  extraVars?: string[];
  vaultPasswordFile?: string[];
  vaultId?: string[];
  askVaultPass?: boolean;
}

const PROMPT = /(^|@)prompt$/;

export function addInventoryFlags(command: Command): Command {
  command
    .optionsGroup("Inventory:")
    .option(
      "-i, --inventory <source>",
      "a file, directory, script, comma list, or - for stdin",
      collectValues,
    );
  addLimitOption(command, "keep only the hosts that also match this")
    .option("-e, --extra-vars <vars>", "variables, as key=value, JSON or @file", collectValues)
    .option("--vault-password-file <file>", "a file or script that gives a vault password", collectValues)
    .option("--vault-id <label@source>", 'the same, where the source may be "prompt"', collectValues)
    .option("-J, --ask-vault-pass", "ask for a vault password")
    .option("--playbook-dir <dir>", "also read group_vars/ and host_vars/ from here")
    // The library has no option for this flag, so set the equivalent Ansible environment variable.
    .on("option:playbook-dir", (dir: string) => Object.assign(process.env, { ANSIBLE_PLAYBOOK_DIR: dir }));
  addAliases(command, "--inventory", "--inventory-file");
  addAliases(command, "--vault-password-file", "--vault-pass-file");
  addAliases(command, "--ask-vault-pass", "--ask-vault-password");
  return command;
}

/** Converts `flags` to library options, except for a vault password that needs a prompt. */
export function toInventoryOptions(flags: InventoryFlags): InventoryOptions {
  const { inventory, limit, extraVars, vaultPasswordFile = [], vaultId = [] } = flags;
  const files = [...vaultPasswordFile, ...vaultId.filter((id) => !PROMPT.test(id))];
  return {
    inventory,
    limit,
    extraVars,
    ...(files.length > 0 && { vaultPasswordFile: files }),
    onWarning: printWarning,
  };
}

export function shouldPromptForVaultPassword({ askVaultPass, vaultId = [] }: InventoryFlags): boolean {
  return askVaultPass === true || vaultId.some((id) => PROMPT.test(id));
}
