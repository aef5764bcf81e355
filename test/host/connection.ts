import { type ChildProcess, spawn } from "node:child_process";
import { Writable } from "node:stream";
import type { Connection } from "#core/model/target";
import type { SshConnection } from "#ssh/transport";
import type { Sshd } from "../fleet/sshd.ts";
import { buildConnectionSettings, createTestDialer } from "../transport/dialer.ts";

/**
 * A connection that spawns `argv` for each shell. Closing it kills the shells, as a dropped connection may.
 */
export function createProcessConnection(
  argv: string[],
  options: { env?: NodeJS.ProcessEnv; cwd?: string } = {},
) {
  const [program = "", ...args] = argv;
  const children: ChildProcess[] = [];
  let markClosed = () => {};
  const connection: SshConnection = {
    hostKey: undefined,
    closed: new Promise((resolve) => {
      markClosed = resolve;
    }),
    async openShell() {
      const child = spawn(program, args, { ...options, detached: true });
      children.push(child);
      const { stdin, stdout, stderr } = child;
      return {
        stdin,
        stdout,
        stderr,
        close: () => [stdin, stdout, stderr].map((stream) => stream.destroy()),
      };
    },
    close() {
      for (const child of children) child.kill("SIGKILL");
      markClosed();
    },
  };
  return Object.assign(connection, { children });
}

/** Records what is written to a connection's shells. */
export function recordWrites(inner: SshConnection) {
  const sent: string[] = [];
  async function openShell(signal: AbortSignal) {
    const shell = await inner.openShell(signal);
    const stdin = new Writable({
      write(chunk, _encoding, done) {
        sent.push(String(chunk));
        shell.stdin.write(chunk);
        done();
      },
      final: (done) => shell.stdin.end(done),
    });
    return { ...shell, stdin };
  }
  return { connection: { ...inner, openShell }, sent };
}

export async function openSshConnection(sshd: Sshd, user: string, transport?: Connection["transport"]) {
  return (await createTestDialer()).connect(buildConnectionSettings(sshd, { user, transport }));
}
