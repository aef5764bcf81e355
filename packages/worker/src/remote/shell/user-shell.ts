import { randomUUID } from "node:crypto";
import { getErrorMessage } from "#core/errors";
import type { Become } from "#core/model/target";
import type { Shell, SshConnection } from "#ssh/transport";
import { switchUser, TerminalRequiredError } from "./become.ts";
import { HostRejectedError } from "./errors.ts";
import { type OutputWaitOptions, waitForOutput } from "./wait-for-output.ts";

/** Options for opening a shell on a connection. */
export interface UserShellOptions extends OutputWaitOptions {
  become: Become | undefined;
  checkGroups?: boolean;
}

export interface UserShell {
  shell: Shell;
  /** On a terminal, stderr is part of stdout, and stdin cannot be ended. */
  terminal: boolean;
  /** The user who logged in, if the shell is another user's. */
  login?: string;
}

/**
 * For each connection, the become methods that require a terminal. Cached because the host logs each failed
 * attempt.
 */
const terminalMethods = new WeakMap<SshConnection, Set<Become["method"]>>();

/**
 * Opens a shell, as the become user if there is one. It allocates a terminal only if the become method requires
 * one.
 */
export async function openUserShell(
  connection: SshConnection,
  options: UserShellOptions,
): Promise<UserShell> {
  const { become } = options;
  if (!become) return { shell: await openShell(connection, options.signal, false), terminal: false };
  if (/[\r\n\0]/.test(become.password ?? "")) {
    const message = `${become.method ?? "sudo"} cannot take a password with a line break in it.`;
    throw new HostRejectedError("become_password_wrong", message);
  }
  const methods = terminalMethods.getOrInsert(connection, new Set());
  if (methods.has(become.method)) return openBecomeShell(connection, become, options, true);
  try {
    return await openBecomeShell(connection, become, options, false);
  } catch (rejection) {
    if (!(rejection instanceof TerminalRequiredError)) throw rejection;
    const userShell = await openBecomeShell(connection, become, options, true).catch((error) => {
      const isTerminalDenied =
        error instanceof NoTerminalError || /pseudo-terminal|PTY allocation/.test(getErrorMessage(error));
      throw isTerminalDenied
        ? new HostRejectedError(rejection.code, `${rejection.message}. ${NO_TERMINAL_MESSAGE}`)
        : error;
    });
    methods.add(become.method);
    return userShell;
  }
}

const NO_TERMINAL_MESSAGE = "This login gets no terminal. Check sshd's PermitTTY, and no-pty on the key.";

class NoTerminalError extends HostRejectedError {}

async function openBecomeShell(
  connection: SshConnection,
  become: Become,
  options: UserShellOptions,
  terminal: boolean,
): Promise<UserShell> {
  const { signal, responseTimeout, checkGroups = false } = options;
  const shell = await openShell(connection, signal, terminal);
  try {
    if (terminal) await setRawMode(shell, options);
    const login = await switchUser(shell, become, { signal, responseTimeout, terminal, checkGroups });
    return { shell, terminal, login };
  } catch (error) {
    shell.close();
    throw error;
  }
}

async function openShell(connection: SshConnection, signal: AbortSignal, terminal: boolean): Promise<Shell> {
  const shell = await connection.openShell(signal, { terminal });
  // A stream error also ends stdout, and is handled there.
  for (const stream of [shell.stdin, shell.stdout, shell.stderr]) stream.on("error", () => {});
  // A start-up file that prompts for input consumes these empty lines instead of lines of code.
  shell.stdin.write("\n".repeat(16));
  return shell;
}

/** Until it is in raw mode, a terminal echoes, edits and truncates its input. */
async function setRawMode(shell: Shell, options: OutputWaitOptions): Promise<void> {
  const nonce = randomUUID();
  shell.stdin.write(`stty raw -echo -iexten; echo ${nonce}:$?.\n`);
  await waitForOutput(shell, options, (output) => {
    const status = new RegExp(`${nonce}:(\\d+)\\.`).exec(output)?.[1];
    if (status !== undefined && status !== "0")
      throw new NoTerminalError("become_failed", NO_TERMINAL_MESSAGE);
    return status === "0";
  });
}
