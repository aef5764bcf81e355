import type { Command } from "commander";
import { UsageError } from "#core/errors";
import { parseNonEmpty } from "./values.ts";

const STDIN = "@-";

/** `--limit`, where `@-` is replaced by the lines of stdin, so that the audit names those hosts. */
export function addLimitOption(command: Command, description: string): Command {
  return command.option("-l, --limit <pattern>", description, parseNonEmpty).hook("preAction", async () => {
    const { limit, inventory } = command.opts<{ limit?: string; inventory?: string[] }>();
    const terms = limit?.split(",").map((term) => term.trim());
    if (!terms?.includes(STDIN)) return;
    if (inventory?.includes("-"))
      throw new UsageError("-i - and -l @- cannot both read standard input. Put one of them in a file.");
    const piped = await readTermsFromStdin();
    const all = terms.flatMap((term) => (term === STDIN ? piped : term));
    // Without a comma, a lone name would be split at its colons.
    command.setOptionValue("limit", all.length > 1 ? all.join(",") : `${all[0]},`);
  });
}

async function readTermsFromStdin(): Promise<string[]> {
  if (process.stdin.isTTY) throw new UsageError("-l @- reads standard input. Pipe names of hosts into it.");
  const { buffer } = await import("node:stream/consumers");
  const { decodeText } = await import("#ansible/files/text");
  const { parseLimitFile } = await import("#ansible/inventory/model/pattern");
  return parseLimitFile(decodeText(await buffer(process.stdin), "stdin"), "stdin");
}
