import type { Command } from "commander";
import { addRunArgument, createRunAction } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { printRunState } from "../../views/control.ts";

export function defineRejectCommand(command: Command): void {
  addJsonFlag(addRunArgument(command)).action(
    createRunAction(async (run, flags: JsonFlags) => {
      await run.reject();
      await printRunState(await run.status(), flags);
    }),
  );
}
