import { createHostKeyChangedError } from "../connect-errors.ts";
import { ConnectError, type Shell, type ShellOptions, type SshConnection } from "../transport.ts";

/**
 * Wraps a connection so that it can open more shells than the host's `MaxSessions` allows. As with an OpenSSH
 * control master, a rejected shell gets a separate connection, which closes with the shell.
 */
export function addOverflowConnections(
  connection: SshConnection,
  connect: (signal: AbortSignal) => Promise<SshConnection>,
): SshConnection {
  const overflowConnections = new Set<SshConnection>();
  let hasOpened = false;
  let isClosed = false;
  function closeOverflowConnections(): void {
    isClosed = true;
    for (const overflow of overflowConnections) overflow.close();
  }

  async function openOnNewConnection(signal: AbortSignal, options?: ShellOptions): Promise<Shell> {
    const overflow = await connect(signal);
    overflowConnections.add(overflow);
    void overflow.closed.then(() => overflowConnections.delete(overflow));
    try {
      if (isClosed) overflow.close();
      // Even if host key checking is off, all shells of a connection must be on the same machine.
      if (overflow.hostKey !== connection.hostKey) {
        throw createHostKeyChangedError(
          "the host",
          String(overflow.hostKey),
          "that it presented on the first connection",
        );
      }
      const shell = await overflow.openShell(signal, options);
      shell.stdout.once("close", () => overflow.close());
      return shell;
    } catch (error) {
      overflow.close();
      throw error;
    }
  }

  async function openShell(signal: AbortSignal, options?: ShellOptions): Promise<Shell> {
    try {
      const shell = await connection.openShell(signal, options);
      hasOpened = true;
      return shell;
    } catch (error) {
      const isFull = hasOpened && error instanceof ConnectError && error.code === "session_refused";
      if (isFull) return openOnNewConnection(signal, options);
      throw error;
    }
  }

  return {
    hostKey: connection.hostKey,
    closed: connection.closed.then(closeOverflowConnections),
    openShell,
    close() {
      closeOverflowConnections();
      connection.close();
    },
  };
}
