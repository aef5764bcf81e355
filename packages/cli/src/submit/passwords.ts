import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { AnsibleConfig } from "#ansible/config/config";
import type { LoginOptions } from "#controller/api/options";
import { getErrorMessage, HostwaveError } from "#core/errors";
import { isExecutable } from "#core/files/executable";
import { convertPasswordToString, extractPassword } from "#core/secrets/password";
import { type InventoryFlags, shouldPromptForVaultPassword } from "../flags/inventory.ts";
import type { LoginFlags } from "../flags/login.ts";
import type { Prompter } from "../terminal/prompt.ts";

/** Prompts for or reads the passwords that `flags` and ansible.cfg require, in Ansible's order. */
export async function readLoginPasswords(
  flags: LoginFlags,
  config: AnsibleConfig,
  prompter: Prompter,
): Promise<LoginOptions> {
  async function readPassword(
    label: string,
    file?: string,
    shouldPrompt?: boolean,
  ): Promise<string | undefined> {
    if (file !== undefined)
      return file === "-" ? prompter.readStdinLine(label) : readPasswordFile(file, label);
    return shouldPrompt ? prompter.readPassword(label) : undefined;
  }
  const password = await readPassword(
    "SSH password",
    flags.connectionPasswordFile,
    flags.askPass ?? config.askPass,
  );
  const becomePassword = await readPassword(
    password === undefined ? "BECOME password" : "BECOME password[defaults to SSH password]",
    flags.becomePasswordFile,
    flags.askBecomePass ?? config.becomeAskPass,
  );
  const keyPassphrase = await readPassword("Key passphrase", flags.keyPassphraseFile, flags.askKeyPass);
  return {
    password: password || undefined,
    becomePassword: (becomePassword === "" ? password : becomePassword) || undefined,
    keyPassphrase: keyPassphrase || undefined,
  };
}

export async function promptForVaultPassword(
  flags: InventoryFlags,
  config: AnsibleConfig,
  prompter: Prompter,
): Promise<string | undefined> {
  return shouldPromptForVaultPassword(flags) || config.askVaultPass
    ? prompter.readPassword("Vault password")
    : undefined;
}

/** As in Ansible, an executable file is run to print the password, and any other is trimmed of white space. */
function readPasswordFile(file: string, label: string): string {
  try {
    const isScriptOutput = isExecutable(file);
    const content = isScriptOutput
      ? execFileSync(resolve(file), { stdio: ["inherit", "pipe", "inherit"] })
      : readFileSync(file);
    const password = extractPassword(content, { isScriptOutput });
    if (password.length === 0) throw new Error("it is empty");
    return convertPasswordToString(password);
  } catch (error) {
    throw new HostwaveError(
      "bad_password_file",
      `${label}: cannot be read from ${file}: ${getErrorMessage(error)}`,
    );
  }
}
