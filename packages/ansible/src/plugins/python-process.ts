// A Python process with synchronous requests. Using `Pending` would re-evaluate the step for each list item
// that passes through a filter, and would never terminate if an argument is random.
import { execFileSync, spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { runOutsideTimeLimit } from "#jinja/limits/limits";
import { runBlockingCall } from "#jinja/limits/monitor";
import { toJson } from "#jinja/python/json";
import { throwTemplateError } from "#jinja/values/types";
import program from "./plugin_server.py?raw";

const IDLE_MILLIS = 60_000;
const NEWLINE = 10;

export interface PythonSetup {
  /** Runs with the same plugins and settings share a process. */
  id: string;
  python: string;
  env: NodeJS.ProcessEnv;
  /** The first message, which lists the plugins and settings to load. */
  initMessage: object;
}

/** Returns both ends of a blocking pipe. The pipes that Node creates for a child process are non-blocking. */
function createBlockingPipe(): [read: number, write: number] {
  const directory = mkdtempSync(join(tmpdir(), "hostwave-"));
  try {
    const path = join(directory, "pipe");
    execFileSync("mkfifo", [path]);
    // Opening one end of a FIFO blocks until the other is open, unless a read-write descriptor exists.
    const both = openSync(path, "r+");
    const ends: [number, number] = [openSync(path, "r"), openSync(path, "w")];
    closeSync(both);
    return ends;
  } finally {
    rmSync(directory, { recursive: true });
  }
}

/** The process exits when its stdin closes, so it cannot outlive this process. */
class PythonProcess {
  readonly #requests: number;
  readonly #replies: number;
  readonly #buffer = Buffer.allocUnsafe(65_536);

  constructor({ python, env }: PythonSetup) {
    const [[input, requests], [replies, output]] = [createBlockingPipe(), createBlockingPipe()];
    // A spawn failure appears as end of file on the response pipe.
    spawn(python, ["-c", program], { cwd: "/", env, stdio: [input, output, "ignore"] })
      .on("error", () => {})
      .unref();
    closeSync(input);
    closeSync(output);
    [this.#requests, this.#replies] = [requests, replies];
  }

  /** Undefined if the process has ended. */
  exchange(line: string): string | undefined {
    try {
      writeFileSync(this.#requests, `${line}\n`);
    } catch {
      return undefined;
    }
    const chunks: Buffer[] = [];
    while (chunks.at(-1)?.at(-1) !== NEWLINE) {
      const length = readSync(this.#replies, this.#buffer);
      if (length === 0) return undefined;
      chunks.push(Buffer.from(this.#buffer.subarray(0, length)));
    }
    return Buffer.concat(chunks).toString();
  }

  close(): void {
    closeSync(this.#requests);
    closeSync(this.#replies);
  }
}

let processes: LRUCache<string, PythonProcess> | undefined;

/**
 * Sends `request` to the process for `setup`, starting it if necessary, and returns the response as JSON
 * text.
 */
export function queryPython(setup: PythonSetup, request: object): string {
  processes ??= new LRUCache({
    max: 4,
    ttl: IDLE_MILLIS,
    ttlAutopurge: true,
    updateAgeOnGet: true,
    dispose: (idle) => idle.close(),
  });
  const line = toJson(request);
  let python = processes.get(setup.id);
  if (!python) {
    const started = new PythonProcess(setup);
    processes.set(setup.id, started);
    // Start-up is not reported to the monitor as a blocking call, because a replacement thread would have to
    // start its own process.
    runOutsideTimeLimit(() => started.exchange(JSON.stringify(setup.initMessage)));
    python = started;
  }
  const reply = runBlockingCall(() => python.exchange(line));
  if (reply !== undefined) return reply;
  processes.delete(setup.id);
  return throwTemplateError(`Ansible's Python, ${setup.python}, exited or timed out before it responded`);
}

/**
 * Returns `process.env` overridden by the controller's `captured` variables. It omits `HOSTWAVE_*`, which
 * includes the secret.
 */
export function buildProgramEnvironment(
  captured: Readonly<Record<string, string | undefined>> = {},
): NodeJS.ProcessEnv {
  const entries = Object.entries({ ...process.env, ...captured });
  return Object.fromEntries(entries.filter(([name]) => !name.startsWith("HOSTWAVE_")));
}
