// Converts the flags that `run` and `play` share to library options.

import { type Command, Option } from "commander";
import { loadAnsibleConfig } from "#ansible/config/config";
import type { InventoryOptions, LoginOptions, ModeOptions, RolloutOptions } from "#controller/api/options";
import { HostwaveError, UsageError } from "#core/errors";
import { addConnectionFlags } from "../flags/connection.ts";
import { addInventoryFlags, type InventoryFlags, toInventoryOptions } from "../flags/inventory.ts";
import { addLoginFlags, type LoginFlags, toLoginOptions } from "../flags/login.ts";
import { addDetachFlags, type DetachFlags } from "../flags/output.ts";
import { addRolloutFlags, type RolloutFlags, toRolloutOptions } from "../flags/rollout.ts";
import { Prompter } from "../terminal/prompt.ts";
import { promptForVaultPassword, readLoginPasswords } from "./passwords.ts";

export interface StartFlags extends InventoryFlags, LoginFlags, RolloutFlags, DetachFlags, ModeOptions {}

export type StartOptions = InventoryOptions & LoginOptions & RolloutOptions & ModeOptions;

export function addStartFlags(command: Command): Command {
  command
    .option("-C, --check", "change nothing, and report what would change")
    .option("-D, --diff", "show how files change, or would change");
  for (const add of [addInventoryFlags, addLoginFlags, addRolloutFlags, addDetachFlags, addConnectionFlags]) {
    add(command);
  }
  // Accept and ignore Ansible's flags that have no effect on a host, so that existing scripts keep working.
  for (const flags of ["--flush-cache", "--scp-extra-args <a>", "--sftp-extra-args <a>"]) {
    command.addOption(new Option(flags).hideHelp());
  }
  return command;
}

/** Returns the options that need no prompt, so that they can be validated before prompting. */
export function toStartOptions(flags: StartFlags): StartOptions {
  const { check, diff } = flags;
  return { check, diff, ...toInventoryOptions(flags), ...toLoginOptions(flags), ...toRolloutOptions(flags) };
}

/** Extends `toStartOptions` with passwords, the confirmation of an unlimited run, and ansible.cfg's poll interval. */
export async function readStartOptions(flags: StartFlags): Promise<StartOptions> {
  const config = loadAnsibleConfig();
  using prompter = createPrompter(flags);
  return {
    ...toStartOptions(flags),
    ...(await readLoginPasswords(flags, config, prompter)),
    vaultPassword: await promptForVaultPassword(flags, config, prompter),
    pollInterval: flags.poll ?? config.pollInterval,
    confirm: flags.yes ? undefined : (hosts) => confirmUnlimitedRun(hosts, flags),
  };
}

export function createPrompter({ inventory = [] }: InventoryFlags): Prompter {
  return new Prompter({ stdinTaken: inventory.includes("-") || inventory.includes("/dev/stdin") });
}

async function confirmUnlimitedRun(hosts: number, flags: StartFlags): Promise<true> {
  using prompter = createPrompter(flags);
  const answer = await prompter.confirm(`Start on all ${hosts} hosts at once?`);
  if (answer) return true;
  if (answer === false) throw new HostwaveError("declined", "Nothing was started.");
  throw new UsageError(
    `This would start on ${hosts} hosts at once. Limit it with -f, --max-running or --batches, or pass --yes.`,
  );
}
