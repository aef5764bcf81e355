import { loadAnsibleConfig } from "#ansible/config/config";
import type { Inventory } from "#ansible/inventory/load";
import { loadInventory } from "#ansible/inventory/load";
import { HostwaveError } from "#core/errors";
import { type InventoryFlags, toInventoryOptions } from "../flags/inventory.ts";
import { createPrompter } from "./options.ts";
import { promptForVaultPassword } from "./passwords.ts";

/** Loads the inventory that the flags name, for commands that need no Redis. */
export async function openInventory(flags: InventoryFlags): Promise<Inventory> {
  const { vaultPasswordFile = [], onWarning } = toInventoryOptions(flags);
  using prompter = createPrompter(flags);
  const password = await promptForVaultPassword(flags, loadAnsibleConfig(), prompter);
  return await loadInventory({
    sources: flags.inventory,
    extraVars: flags.extraVars,
    vaultPasswordFiles: [vaultPasswordFile].flat(),
    vaultPasswords: password === undefined ? [] : [password],
    onWarning,
  });
}

export async function selectHostNames(pattern: string, flags: InventoryFlags): Promise<string[]> {
  const hosts = (await openInventory(flags)).select(pattern, flags.limit);
  if (hosts.length > 0) return hosts;
  const within = flags.limit === undefined ? "" : ` within the limit "${flags.limit}"`;
  throw new HostwaveError("no_hosts", `No host matches "${pattern}"${within}. Check the pattern and -i.`);
}
