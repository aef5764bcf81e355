import type { Command } from "commander";
import { addRunArgument, createRunAction } from "../../flags/fleet.ts";
import { addFollowFlags, type FollowFlags } from "../../flags/output.ts";
import { followRun } from "../../follow/follow.ts";
import { InterruptHandler } from "../../follow/interrupt.ts";
import { prepareTreeDirectory } from "../../views/tree.ts";

export function defineAttachCommand(command: Command): void {
  addFollowFlags(addRunArgument(command)).action(
    createRunAction(async (run, flags: FollowFlags) => {
      if (flags.tree) await prepareTreeDirectory(flags.tree);
      using interrupt = new InterruptHandler();
      process.exitCode = await followRun(run, { flags, interrupt, pauseOnInterrupt: false });
    }),
  );
}
