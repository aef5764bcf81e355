import { randomUUID } from "node:crypto";
import type { Become } from "#core/model/target";
import { convertPasswordToBytes } from "#core/secrets/password";
import { buildCommand, stripComments } from "#core/text/shell";
import becomeScript from "#remote/session/become.sh?raw";
import { toSingleLine } from "#ssh/login-errors";
import { StaleLoginError } from "#ssh/pool/pooled-connection";
import type { Shell } from "#ssh/transport";
import { buildBecomeCommand } from "./become-command.ts";
import { HostRejectedError } from "./errors.ts";
import { type OutputWaitOptions, waitForOutput } from "./wait-for-output.ts";

/**
 * su and doas have no option for a custom prompt. In every locale, theirs is an unterminated line that ends in a
 * colon.
 */
const GENERIC_PROMPT = /[:：] ?$/;
const WRONG_PASSWORD = /incorrect password|authentication fail|su: sorry/i;
const PASSWORD_NEEDED = /(password|authentication|authorization) (is )?required/i;
const TERMINAL_NEEDED = /\btty\b|terminal/i;

export interface SwitchUserOptions extends OutputWaitOptions {
  /** Whether the shell has a terminal, which is in raw mode. */
  terminal: boolean;
  /** Whether to throw `StaleLoginError` if the login's groups have changed. */
  checkGroups: boolean;
}

/** The become program requires a terminal. */
export class TerminalRequiredError extends HostRejectedError {}

/** Switches `shell` to the become user, and returns the name of the login user. */
export async function switchUser(shell: Shell, become: Become, options: SwitchUserOptions): Promise<string> {
  const { user, password, method = "sudo" } = become;
  const { terminal, checkGroups, signal, responseTimeout } = options;
  const nonce = randomUUID();
  const words = buildBecomeCommand(become, nonce, terminal);
  const call = buildCommand("hw_switch_user", nonce, checkGroups ? "check" : "", ...words);
  shell.stdin.write(`{ ${stripComments(becomeScript)}${call}${terminal ? " 2>&1" : ""}; }\n`);

  const start = new RegExp(`(?:${nonce}:groups (.*)/(.*)\\.\n)?${nonce}:start (.*)\n`);
  let login: string | undefined;
  /** The offset of the output that follows the password. Undefined until the password is sent. */
  let passwordOffset: number | undefined;
  let becomeOutput = "";
  const onTimeout = (): Error | undefined =>
    login === undefined
      ? undefined
      : createBecomeTimeoutError(
          method,
          responseTimeout,
          toSingleLine(becomeOutput.replaceAll(`${nonce}:`, "")),
        );

  await waitForOutput(shell, { signal, responseTimeout, onTimeout }, (output) => {
    const startMatch = start.exec(output);
    if (!startMatch) return false;
    const [mark, loginGroups, currentGroups] = startMatch;
    if (loginGroups && currentGroups && normalizeGroups(loginGroups) !== normalizeGroups(currentGroups))
      throw new StaleLoginError();
    login = startMatch[3];
    if (output.includes(`${nonce}:ready`)) return true;

    becomeOutput = output.slice(passwordOffset ?? startMatch.index + mark.length);
    const [errorText = "", textAfterExit] = becomeOutput.split(`${nonce}:ended`);
    if (textAfterExit !== undefined) throw createBecomeError(toSingleLine(errorText), become, terminal);
    if (!(method === "sudo" ? becomeOutput.includes(`${nonce}:prompt`) : GENERIC_PROMPT.test(becomeOutput)))
      return false;
    if (password === undefined) throw createMissingPasswordError(method);
    // Each failed attempt can count towards an account lockout, so a second prompt is never answered.
    if (passwordOffset !== undefined) throw createWrongPasswordError(method);
    passwordOffset = output.length;
    shell.stdin.write(convertPasswordToBytes(`${password}\n`));
    return false;
  });
  shell.stdin.write("\n");
  return login ?? user;
}

function normalizeGroups(groups: string): string {
  return [...new Set(groups.split(" "))].sort().join();
}

function createBecomeError(errorText: string, become: Become, terminal: boolean): HostRejectedError {
  const { user, password, method = "sudo" } = become;
  const message = `cannot become ${user}: ${errorText || `${method} gave no reason`}`;
  if (WRONG_PASSWORD.test(errorText)) return createWrongPasswordError(method);
  const needsPassword = PASSWORD_NEEDED.test(errorText);
  if (needsPassword && password === undefined) return createMissingPasswordError(method);
  if (!terminal && (needsPassword || TERMINAL_NEEDED.test(errorText))) {
    return new TerminalRequiredError("become_failed", message);
  }
  return new HostRejectedError("become_failed", message);
}

function createWrongPasswordError(method: string): HostRejectedError {
  return new HostRejectedError(
    "become_password_wrong",
    `${method} refused the password. Check -K or ansible_become_password.`,
  );
}

function createMissingPasswordError(method: string): HostRejectedError {
  return new HostRejectedError(
    "become_password_missing",
    `${method} needs a password. Pass -K, or set ansible_become_password.`,
  );
}

function createBecomeTimeoutError(method: string, millis = 0, becomeOutput: string): HostRejectedError {
  return new HostRejectedError(
    "become_timeout",
    `${method} timed out: it gave no shell within ${millis / 1000} s${becomeOutput && `, and last printed: ${becomeOutput}`}. ` +
      "Raise -T, or see whether PAM, LDAP or DNS is slow on the host.",
  );
}
