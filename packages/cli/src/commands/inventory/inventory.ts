import { type Command, Option } from "commander";
import { formatInventoryGraph, listHost, listInventory } from "#ansible/inventory/listing";
import { UsageError } from "#core/errors";
import { addInventoryFlags, type InventoryFlags } from "../../flags/inventory.ts";
import { openInventory } from "../../submit/inventory.ts";
import { printJson, printLine } from "../../terminal/output.ts";
import { sanitizeText } from "../../terminal/sanitize.ts";

interface ListingFlags extends InventoryFlags {
  list?: boolean;
  graph?: boolean;
  host?: string;
  json?: boolean;
}

export function defineInventoryCommand(command: Command): void {
  command
    .argument("[group]", "with --graph, the group to start from")
    .addOption(
      new Option("--list", "every group, host and variable, as JSON that -i - reads back").conflicts("host"),
    )
    .addOption(new Option("--graph", "the groups as a tree").conflicts(["list", "host", "json"]))
    .option("--host <name>", "one host's variables, as JSON")
    .option("--json", "the same as --list, unless --host is given");
  addInventoryFlags(command).action(async (group: string | undefined, flags: ListingFlags) => {
    if (!(flags.list || flags.json || flags.graph || flags.host !== undefined)) {
      throw new UsageError("Say what to show: --list, --graph or --host NAME.");
    }
    if (group !== undefined && !flags.graph)
      throw new UsageError(`The group "${group}" only goes with --graph.`);

    const inventory = await openInventory(flags);
    if (flags.graph) await printLine(sanitizeText(formatInventoryGraph(inventory, group)));
    else if (flags.host !== undefined) await printJson(listHost(inventory, flags.host));
    else await printJson(listInventory(inventory, flags.limit));
  });
}
