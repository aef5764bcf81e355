import type { Command } from "commander";
import type { Run } from "#controller/api/fleet";
import { addLimitFlag, addRunArgument, createRunAction, type LimitFlags } from "../../flags/fleet.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { parseSeconds } from "../../flags/values.ts";
import { ExitCode } from "../../terminal/exit-code.ts";
import { printNotice } from "../../terminal/output.ts";
import { chooseView } from "../../views/choose.ts";

interface RefreshFlags extends JsonFlags, LimitFlags {
  timeout?: number;
}

export function defineRefreshCommand(command: Command): void {
  addJsonFlag(addLimitFlag(addRunArgument(command)))
    .option("--timeout <seconds>", "how long to wait for hosts to answer", parseSeconds)
    .action(createRunAction(refreshRun));
}

async function refreshRun(run: Run, flags: RefreshFlags): Promise<void> {
  const hosts = await run.refresh({ limit: flags.limit, timeout: flags.timeout });
  if (hosts.length === 0) printNotice("No host is unknown, so none was asked.");
  const status = await run.status();
  const view = await chooseView(status, flags, () => hosts);
  for (const host of hosts) await view.host?.(host);
  await view.end?.(status);
  if (hosts.some(({ state }) => state === "unknown")) process.exitCode = ExitCode.hostUnreachable;
}
