import type { Command } from "commander";
import { addRunArgument, createRunAction } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { printRunState } from "../../views/control.ts";

export function defineResumeCommand(command: Command): void {
  addJsonFlag(addRunArgument(command)).action(
    createRunAction(async (run, flags: JsonFlags) => {
      await run.resume();
      await printRunState(await run.status(), flags);
    }),
  );
}
