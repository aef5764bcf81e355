import type { Command } from "commander";
import { compressHostRanges } from "#core/host-list/compress";
import { addInventoryFlags, type InventoryFlags } from "../../flags/inventory.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { selectHostNames } from "../../submit/inventory.ts";
import { printJson, printLine } from "../../terminal/output.ts";
import { sanitizeLine } from "../../terminal/sanitize.ts";

export function defineHostsCommand(command: Command): void {
  addJsonFlag(command)
    .argument("[pattern]", "the hosts, such as web:&prod or 'db*:!db3'", "all")
    .option("--fold", "print one line, such as web[01-20]");
  addInventoryFlags(command).action(
    async (pattern: string, flags: InventoryFlags & JsonFlags & { fold?: boolean }) => {
      const hosts = await selectHostNames(pattern, flags);
      if (flags.json) await printJson(hosts);
      else await printLine((flags.fold ? [compressHostRanges(hosts)] : hosts).map(sanitizeLine).join("\n"));
    },
  );
}
