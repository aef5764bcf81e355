import type { Command } from "commander";
import { loadAnsibleConfig } from "#ansible/config/config";
import type { Diagnostic } from "#controller/doctor/diagnostic";
import { type HostsToCheck, runDiagnostics } from "#controller/doctor/doctor";
import { compressHostRanges } from "#core/host-list/compress";
import { resolveConnection } from "../../connection/resolve.ts";
import { addConnectionFlags } from "../../flags/connection.ts";
import { addInventoryFlags, type InventoryFlags, toInventoryOptions } from "../../flags/inventory.ts";
import { addLoginFlags, type LoginFlags, toLoginOptions } from "../../flags/login.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { createPrompter } from "../../submit/options.ts";
import { promptForVaultPassword, readLoginPasswords } from "../../submit/passwords.ts";
import { getColours } from "../../terminal/colours.ts";
import { ExitCode } from "../../terminal/exit-code.ts";
import { printJson, printLine } from "../../terminal/output.ts";
import { sanitizeLine } from "../../terminal/sanitize.ts";

interface DoctorFlags extends InventoryFlags, LoginFlags, JsonFlags {}

export function defineDoctorCommand(command: Command): void {
  addJsonFlag(command).argument("[pattern]", "also log in to these hosts, as a run would");
  for (const add of [addInventoryFlags, addLoginFlags, addConnectionFlags]) add(command);
  command.action(async (pattern: string | undefined, flags: DoctorFlags) => {
    const hostsToCheck = pattern === undefined ? undefined : await buildHostsToCheck(pattern, flags);
    const target = await resolveConnection({ redis: flags.redis, prefix: flags.prefix });
    const diagnostics = await runDiagnostics(target, hostsToCheck).finally(target.release);
    const ok = diagnostics.every(({ level }) => level !== "problem");
    await (flags.json
      ? printJson({ ok, findings: diagnostics })
      : printLine(groupDiagnostics(diagnostics).map(formatDiagnostic).join("\n")));
    process.exitCode = ok ? ExitCode.ok : ExitCode.error;
  });
}

async function buildHostsToCheck(pattern: string, flags: DoctorFlags): Promise<HostsToCheck> {
  const config = loadAnsibleConfig();
  using prompter = createPrompter(flags);
  return {
    pattern,
    ...toInventoryOptions(flags),
    ...toLoginOptions(flags),
    ...(await readLoginPasswords(flags, config, prompter)),
    vaultPassword: await promptForVaultPassword(flags, config, prompter),
  };
}

/** Merges the diagnostics that have the same message. */
function groupDiagnostics(diagnostics: Diagnostic[]): Diagnostic[] {
  return [...Map.groupBy(diagnostics, ({ message }) => message).values()].map((group) => ({
    ...(group[0] as Diagnostic),
    subject: compressHostRanges(group.map(({ subject }) => subject)),
  }));
}

function formatDiagnostic(diagnostic: Diagnostic): string {
  const { green, yellow, red } = getColours(process.stdout);
  const level = { ok: green, warning: yellow, problem: red }[diagnostic.level](diagnostic.level.padEnd(8));
  const line = `${level} ${sanitizeLine(`${diagnostic.subject}: ${diagnostic.message}`)}`;
  return diagnostic.level === "ok" ? line : `${line}\n         ${sanitizeLine(diagnostic.fix)}`;
}
