import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import type { Connection } from "#core/model/target";
import { createDialer } from "#ssh/dialer/dialer";
import { KeyedSemaphore } from "#ssh/keyed-semaphore";
import type { DialerOptions, SshConnection } from "#ssh/transport";
import type { Sshd } from "../fleet/sshd.ts";

export const transports = ["ssh2", "openssh"] as const;
export const neverAborted = new AbortController().signal;

/** Creates a directory that is removed when the test ends. */
export async function createTempDirectory() {
  const dir = await mkdtemp(join(tmpdir(), "hostwave-transport-"));
  onTestFinished(() => rm(dir, { recursive: true, force: true }));
  return dir;
}

/** Creates a dialer with an empty home and no agent, whose connections are closed after the test. */
export async function createTestDialer(
  options: Partial<DialerOptions> = {},
  pins = new Map<string, string>(),
) {
  const home = await createTempDirectory();
  const origin = { cwd: home, env: { HOME: home, PATH: process.env.PATH ?? "" } as Record<string, string> };
  const permits = new KeyedSemaphore(8);
  const counts = { handshakes: 0, permitsAcquired: 0, permitsHeld: 0 };
  vi.stubEnv("HOME", home);
  vi.stubEnv("SSH_AUTH_SOCK", undefined);
  const dialer = createDialer({
    allowLocal: true,
    defaults: {},
    onHandshake: () => counts.handshakes++,
    peers: {
      async pinHostKey(host, key) {
        if (!pins.has(host)) pins.set(host, key);
        return pins.get(host) as string;
      },
      async acquirePermit(jumpHost, signal) {
        const release = await permits.acquirePermit(jumpHost, signal);
        counts.permitsAcquired++;
        counts.permitsHeld++;
        return () => {
          counts.permitsHeld--;
          release();
        };
      },
    },
    ...options,
  });
  vi.unstubAllEnvs();
  const connections: SshConnection[] = [];
  onTestFinished(async () => {
    for (const connection of connections) connection.close();
    await Promise.all([...connections.map((connection) => connection.closed), dialer.close()]);
  });

  const route = (settings: Connection) => dialer.resolveRoute(settings, structuredClone(origin));
  async function connect(settings: Connection, signal = new AbortController().signal) {
    const connection = await (await route(settings)).connect(signal, () => {});
    connections.push(connection);
    return connection;
  }
  const run = async (settings: Connection, script = "echo in") => runScript(await connect(settings), script);
  async function write(name: string, content: string | Buffer, mode = 0o600) {
    const path = join(home, name);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content, { mode });
    return path;
  }
  return { dialer, home, origin, counts, route, connect, run, write };
}

export async function runScript(connection: SshConnection, script: string) {
  const shell = await connection.openShell(neverAborted);
  shell.stderr.resume();
  shell.stdin.end(`${script}\n`);
  return (await text(shell.stdout)).trim();
}

export function buildConnectionSettings(sshd: Sshd, changes: Partial<Connection> = {}): Connection {
  const { port, user, keyFile, knownHosts } = sshd;
  return { address: sshd.address(0), port, user, keyFile, knownHosts, ...changes };
}
