import { type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { PassThrough } from "node:stream";
import { classifyNetworkError } from "./connect-errors.ts";
import type { Shell, ShellOptions } from "./transport.ts";

/**
 * Returns the command for the login shell. stderr is redirected, because `sh` would be interactive if it were
 * a terminal.
 */
export function getShellCommand({ terminal }: ShellOptions): string {
  return terminal ? "/bin/sh -c 'exec /bin/sh -s 2>/dev/null'" : "/bin/sh -s";
}

/**
 * The open shells of one connection. Their streams are wrapped, so that they close immediately and in the
 * same way on every transport, even if the peer is unresponsive.
 */
export class ShellSet {
  readonly #disconnectCallbacks = new Set<() => void>();
  #isClosed = false;

  /** `exited` gives the exit status, which may come a moment after the streams have ended. */
  wrapShell(raw: Shell, exited: Promise<number | null>): Shell {
    const stdin = new PassThrough();
    const stdout = new PassThrough();
    const stderr = new PassThrough();
    const disconnect = (): void => {
      if (!this.#disconnectCallbacks.delete(disconnect)) return;
      raw.stdout.unpipe(stdout);
      raw.stderr.unpipe(stderr);
      stdin.destroy();
      // What has arrived can still be read. With nothing left, the stream closes even if nobody reads.
      for (const output of [stdout, stderr]) output.end(() => output.read(0));
      raw.close();
    };
    this.#disconnectCallbacks.add(disconnect);
    for (const stream of [stdin, raw.stdin, raw.stdout, raw.stderr]) stream.on("error", () => {});
    stdin.pipe(raw.stdin);
    raw.stdout.pipe(stdout, { end: false });
    raw.stderr.pipe(stderr, { end: false });
    let pendingCount = 3;
    const countDown = (): void => void (--pendingCount === 0 && disconnect());
    for (const output of [raw.stdout, raw.stderr]) output.once("end", countDown);
    void exited.then((status) => {
      shell.exitStatus = status ?? undefined;
      countDown();
    });
    // A daemon that the shell left behind may hold stderr open for ever.
    raw.stdout.once("end", () => setTimeout(disconnect, 100).unref());
    if (this.#isClosed) disconnect();

    function close(): void {
      disconnect();
      stdout.resume();
      stderr.resume();
    }
    const shell: Shell = { stdin, stdout, stderr, close };
    return shell;
  }

  async spawn(program: string, args: string[], options: SpawnOptions): Promise<Shell> {
    const child = spawn(program, args, { ...options, stdio: "pipe" });
    // 255 is how ssh says that the connection failed.
    const exited = new Promise<number | null>((resolve) =>
      child.once("exit", (status) => resolve(status === 255 ? null : status)),
    );
    await once(child, "spawn").catch((error) => {
      throw classifyNetworkError(error, program);
    });
    const { stdin, stdout, stderr } = child;
    function close(): void {
      for (const stream of [stdin, stdout, stderr]) stream.destroy();
      child.kill();
    }
    return this.wrapShell({ stdin, stdout, stderr, close }, exited);
  }

  closeAll(): void {
    this.#isClosed = true;
    for (const disconnect of this.#disconnectCallbacks) disconnect();
  }
}
