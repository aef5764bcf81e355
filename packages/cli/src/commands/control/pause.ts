import type { Command } from "commander";
import { addRunArgument, createRunAction } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { printRunState } from "../../views/control.ts";

export function definePauseCommand(command: Command): void {
  addJsonFlag(addRunArgument(command))
    .option("--after-batch", "let the batch that is under way finish first")
    .action(
      createRunAction(async (run, flags: JsonFlags & { afterBatch?: boolean }) => {
        await run.pause({ afterBatch: flags.afterBatch });
        await printRunState(await run.status(), flags);
      }),
    );
}
