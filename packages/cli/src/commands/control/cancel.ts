import type { Command } from "commander";
import type { Run } from "#controller/api/fleet";
import { addLimitFlag, addRunArgument, createRunAction, type LimitFlags } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { parseSeconds } from "../../flags/values.ts";
import { describeMissingWorkers } from "../../format/advice.ts";
import { ExitCode } from "../../terminal/exit-code.ts";
import { printJson, printNotice, printWarning } from "../../terminal/output.ts";
import { printHosts } from "../../views/control.ts";

interface CancelFlags extends JsonFlags, LimitFlags {
  pending?: boolean;
  timeout?: number;
}

export function defineCancelCommand(command: Command): void {
  addJsonFlag(addLimitFlag(addRunArgument(command)))
    .option("--pending", "drop only the hosts not yet launched, and kill nothing")
    .option("--timeout <seconds>", "how long to wait for hosts to confirm (default: 30)", parseSeconds)
    .action(createRunAction(cancelRun));
}

async function cancelRun(run: Run, flags: CancelFlags): Promise<void> {
  const { pending, limit, timeout } = flags;
  const before = await run.status();
  if (before.counts.running && !pending)
    for (const message of describeMissingWorkers(before, flags)) printWarning(message);

  const report = await run.cancel({ pending, limit, timeout });
  if (report.unconfirmed.length > 0) process.exitCode = ExitCode.hostUnreachable;
  if (flags.json) return printJson({ run: run.id, ...report });

  await printHosts("Cancelled", report.cancelled);
  if (report.ended.length > 0) await printHosts("Had already ended on", report.ended);
  if (report.unconfirmed.length > 0) {
    await printHosts("Not confirmed by", report.unconfirmed);
    printNotice("The cancellation is stored, and takes effect when those hosts respond.");
  }
}
