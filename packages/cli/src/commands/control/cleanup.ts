import type { Command } from "commander";
import { addLimitFlag, addRunArgument, createRunAction, type LimitFlags } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { ExitCode } from "../../terminal/exit-code.ts";
import { printJson, printLine } from "../../terminal/output.ts";
import { sanitizeLine } from "../../terminal/sanitize.ts";
import { printHosts } from "../../views/control.ts";

export function defineCleanupCommand(command: Command): void {
  addJsonFlag(addLimitFlag(addRunArgument(command))).action(
    createRunAction(async (run, flags: JsonFlags & LimitFlags) => {
      const report = await run.cleanup({ limit: flags.limit });
      const left = Object.entries(report.left);
      if (left.length > 0) process.exitCode = ExitCode.hostFailed;
      if (flags.json) return printJson({ run: run.id, ...report });
      await printHosts("Cleaned", report.cleaned);
      for (const [host, { message }] of left)
        await printLine(sanitizeLine(`${host} | NOT CLEANED | ${message}`));
    }),
  );
}
