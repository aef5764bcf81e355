import { createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { getErrorMessage, HostwaveError } from "#core/errors";
import { acquireLock, type Lock } from "./lock.ts";
import { type Reply, type Request, readDaemonProgram } from "./protocol.ts";
import { Services } from "./services.ts";
import { readUntil, waitForClose } from "./socket.ts";

const IDLE_CHECK_MILLIS = 1000;
/** If the worker has not released its hosts within this time, the reconciler recovers them later. */
const STOP_TIMEOUT_MILLIS = 15_000;

export interface DaemonOptions {
  /** The stack directory. A command of another release may pass these options, so the name cannot change. */
  folder: string;
  prefix: string;
  idleSeconds: number;
}

/** The local stack's background process. It serves commands, and stops the stack when it is idle. */
export class Daemon {
  readonly #options: DaemonOptions;
  readonly #program = readDaemonProgram();
  readonly #services: Services;
  readonly #shutdown = new AbortController();
  #keepRedis = false;
  #clientCount = 0;
  #lastBusy = performance.now();
  #lastTask: Promise<unknown> = Promise.resolve();

  constructor(options: DaemonOptions) {
    this.#options = options;
    this.#services = new Services(options.folder, options.prefix);
  }

  /** Returns when the process should exit, which is what frees the lock. */
  async run(): Promise<void> {
    const server = createServer((socket) => void this.#serve(socket.on("error", () => {})));
    // Node removes the socket's file on closing.
    process.on("exit", () => server.close());
    const lock = await acquireLock(this.#options.folder, server);
    if (!lock) return;

    const { signal } = this.#shutdown;
    while (await sleep(IDLE_CHECK_MILLIS, true, { signal }).catch(() => false)) {
      await this.#runSerially(() => this.#shutDownIfIdle(lock)).catch(logError);
    }
    await Promise.race([
      this.#runSerially(() => this.#services.stopWorker()).catch(logError),
      sleep(STOP_TIMEOUT_MILLIS),
    ]);
    if (!this.#keepRedis)
      await Promise.race([this.#services.stopRedis().catch(logError), sleep(STOP_TIMEOUT_MILLIS)]);
  }

  shutDown({ keepRedis = false } = {}): void {
    if (this.#shutdown.signal.aborted) return;
    this.#keepRedis = keepRedis;
    this.#shutdown.abort();
  }

  async #shutDownIfIdle(lock: Lock): Promise<void> {
    if (!lock.isHeld()) return this.shutDown();
    if (this.#shutdown.signal.aborted) return;
    if ((await this.#services.isInUse()) || this.#clientCount > 0) this.#lastBusy = performance.now();
    else if (performance.now() - this.#lastBusy >= this.#options.idleSeconds * 1000) this.shutDown();
  }

  async #serve(socket: Socket): Promise<void> {
    const line = await readUntil(socket, /\n/);
    if (line === undefined) return;
    const reply = await this.#handleRequest(line, socket).catch(toFailureReply);
    socket.write(`${JSON.stringify(reply)}\n`);
  }

  async #handleRequest(line: string, socket: Socket): Promise<Reply> {
    const request = JSON.parse(line) as Request;
    if (request.kind === "stop") this.shutDown();
    if (request.kind === "use") {
      if (request.build && request.build !== this.#program.build) this.shutDown({ keepRedis: true });
      void this.#trackClient(socket);
    }
    if (this.#shutdown.signal.aborted) return { kind: "leaving" };
    return this.#runSerially(async () => {
      if (this.#shutdown.signal.aborted) return { kind: "leaving" };
      if (request.kind === "use") return this.#start(request.beforeWorker);
      const status = await this.#services.readStatus(this.#program.version);
      return { kind: "status", status: { ...status, idleSeconds: this.#options.idleSeconds } };
    });
  }

  async #start(beforeWorker = false): Promise<Reply> {
    await (beforeWorker ? this.#services.ensureRedis() : this.#services.ensureRunning());
    if (beforeWorker) this.#runSerially(() => this.#services.ensureRunning()).catch(logError);
    return { kind: "ready" };
  }

  async #trackClient(socket: Socket): Promise<void> {
    this.#clientCount++;
    await waitForClose(socket);
    this.#clientCount--;
    this.#lastBusy = performance.now();
  }

  /** Runs one task at a time. If one fails the daemon exits, so that the next command starts it with its own PATH. */
  #runSerially<T>(work: () => Promise<T>): Promise<T> {
    const result = this.#lastTask.then(work);
    this.#lastTask = result.catch((error) => {
      // If Redis crashed or its disk is full, keep running, since a later task restarts it.
      if (!["redis_unavailable", "local_stack_full"].includes(error?.code))
        setImmediate(() => this.shutDown());
    });
    return result;
  }
}

function toFailureReply(error: unknown): Reply {
  logError(error);
  const code = error instanceof HostwaveError ? error.code : "local_stack_failed";
  return { kind: "failed", code, message: getErrorMessage(error) };
}

function logError(error: unknown): void {
  process.stderr.write(`${JSON.stringify({ level: 50, time: Date.now(), msg: getErrorMessage(error) })}\n`);
}
