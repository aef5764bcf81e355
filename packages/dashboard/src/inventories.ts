import { existsSync } from "node:fs";
import { parse, resolve } from "node:path";
import { UsageError } from "#core/errors";

/** Reads `-i NAME=SOURCE`. Without a name, `/etc/prod.ini` is `prod`, and a comma list is `default`. */
export function parseInventoryArguments(args: string[]): Map<string, string> {
  const inventories = new Map<string, string>();
  for (const text of args) {
    const [, chosen, source = text] = (!existsSync(text) && /^([\w.-]+)=(.+)$/s.exec(text)) || [];
    const isList = source.includes(",") && !existsSync(source);
    const name = chosen ?? (isList ? "default" : parse(resolve(source)).name);
    if (source === "-")
      throw new UsageError("An inventory is read again for each run, so it cannot be stdin.");
    if (inventories.has(name)) {
      throw new UsageError(`Two inventories are called "${name}". Name them, as in -i NAME=${source}.`);
    }
    inventories.set(name, source);
  }
  return inventories;
}
