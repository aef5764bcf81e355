import type { Command } from "commander";
import { addLimitFlag, addRunArgument, createRunAction, type LimitFlags } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { printJson, printNotice } from "../../terminal/output.ts";
import { printHosts } from "../../views/control.ts";

export function defineGiveUpCommand(command: Command): void {
  addJsonFlag(addLimitFlag(addRunArgument(command))).action(
    createRunAction(async (run, flags: JsonFlags & LimitFlags) => {
      const hosts = await run.giveUp({ limit: flags.limit });
      if (flags.json) return printJson({ run: run.id, givenUp: hosts });
      await printHosts("Gave up on", hosts);
      if (hosts.length > 0) printNotice("Their slots and locks are free. Their jobs may still be running.");
    }),
  );
}
