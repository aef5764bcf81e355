import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { waitUntil } from "./wait-until.ts";

export interface ProgramOptions {
  /** The whole environment; `undefined` leaves a variable out. By default, this process's. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
  /** Written to stdin, which is then closed. `null` keeps it open, for `child.stdin`. */
  stdin?: string | Uint8Array | null;
}

export interface ProgramResult {
  code: number | null;
  signal: NodeJS.Signals | null;
  stdout: string;
  stderr: string;
  stdoutBytes: Buffer;
}

const running = new Set<ChildProcessWithoutNullStreams>();
process.on("exit", () => {
  for (const child of running) child.kill("SIGKILL");
});

/** A child process whose output is kept. Disposing of it kills it. */
export class Program implements AsyncDisposable {
  readonly child: ChildProcessWithoutNullStreams;
  readonly finished: Promise<ProgramResult>;
  readonly #output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };

  constructor(file: string, args: string[], { env, cwd, stdin }: ProgramOptions = {}) {
    const child = spawn(file, args, { env, cwd });
    this.child = child;
    running.add(child);
    child.stdout.on("data", (chunk: Buffer) => this.#output.stdout.push(chunk));
    child.stderr.on("data", (chunk: Buffer) => this.#output.stderr.push(chunk));
    child.on("error", (error) => this.#output.stderr.push(Buffer.from(error.message)));
    // A program is free to exit without reading its input.
    child.stdin.on("error", () => {});
    if (stdin !== null) child.stdin.end(stdin);
    this.finished = new Promise((resolve) => {
      child.on("close", (code, signal) => {
        running.delete(child);
        const stdoutBytes = Buffer.concat(this.#output.stdout);
        resolve({ code, signal, stdout: stdoutBytes.toString(), stderr: this.stderr, stdoutBytes });
      });
    });
  }

  get pid(): number {
    if (this.child.pid === undefined) throw new Error(`${this.child.spawnfile} could not be started`);
    return this.child.pid;
  }

  get running(): boolean {
    return running.has(this.child);
  }

  get stdout(): string {
    return Buffer.concat(this.#output.stdout).toString();
  }

  get stderr(): string {
    return Buffer.concat(this.#output.stderr).toString();
  }

  /** Waits for text on either stream and returns the match. It throws if the program ends without it. */
  waitFor(expected: string | RegExp): Promise<RegExpExecArray> {
    const pattern = typeof expected === "string" ? createLiteralPattern(expected) : expected;
    const findMatch = (): RegExpExecArray | null => {
      const match = pattern.exec(this.stdout) ?? pattern.exec(this.stderr);
      if (match || this.running) return match;
      throw new Error(
        `${this.child.spawnfile} ended without printing ${pattern}:\n${this.stdout}${this.stderr}`,
      );
    };
    return waitUntil(findMatch, { what: `${pattern} from ${this.child.spawnargs.join(" ")}` });
  }

  /** Sends a signal that need not end it, such as SIGSTOP or SIGCONT. */
  signal(signal: NodeJS.Signals): void {
    this.child.kill(signal);
  }

  /** Sends a signal and waits for the program to end. */
  kill(signal: NodeJS.Signals = "SIGKILL"): Promise<ProgramResult> {
    this.signal(signal);
    return this.finished;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.kill();
  }
}

function createLiteralPattern(text: string): RegExp {
  return new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
}
