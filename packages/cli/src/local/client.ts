import { existsSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HostwaveError } from "#core/errors";
import { type BackgroundProcess, startInBackground } from "./background.ts";
import { buildDaemonEnvironment, parseIdleSeconds } from "./environment.ts";
import { connectToLockHolder } from "./lock.ts";
import { type Reply, type Request, readDaemonProgram, type StackStatus } from "./protocol.ts";
import { getRedisUrl, RedisServer } from "./redis-server.ts";
import { readUntil, waitForClose } from "./socket.ts";
import { ensurePrivateDirectory, getStackDirectory } from "./state-directory.ts";

/** Long enough for Redis to load a large append-only file. */
const TIMEOUT_MILLIS = 60_000;

/** The client of the local stack: a per-user Redis server and worker that start on demand. */
export class LocalStack {
  readonly directory: string;
  readonly #prefix: string;
  readonly #env: NodeJS.ProcessEnv;

  constructor(prefix: string, env: NodeJS.ProcessEnv) {
    this.directory = getStackDirectory(prefix, env);
    this.#prefix = prefix;
    this.#env = { ...env };
  }

  /**
   * Returns once Redis and the worker are up, starting them if need be. The stack is not idle until
   * the returned function is called or this process exits. With `anyBuild`, no worker is replaced.
   * With `beforeWorker`, the worker may still be starting.
   */
  async acquire({ anyBuild = false, beforeWorker = false } = {}): Promise<() => void> {
    const { path, build } = readDaemonProgram();
    const options = {
      folder: this.directory,
      prefix: this.#prefix,
      idleSeconds: parseIdleSeconds(this.#env),
    };
    ensurePrivateDirectory(this.directory);
    let started: BackgroundProcess | undefined;
    for (const deadline = performance.now() + TIMEOUT_MILLIS; performance.now() < deadline; await sleep(10)) {
      const response = await this.#sendRequest({
        kind: "use",
        build: anyBuild ? undefined : build,
        beforeWorker,
      });
      if (response) {
        const socket = response.socket.unref();
        return () => void socket.destroy();
      }
      // Commands that race each start a daemon. All but one find the lock taken, and exit.
      if (started?.isRunning()) continue;
      started = startInBackground("worker", [process.execPath, path, JSON.stringify(options)], {
        log: join(this.directory, "worker.log"),
        env: buildDaemonEnvironment(this.#env),
      });
    }
    throw new HostwaveError(
      "local_stack_failed",
      `The local stack did not start within ${TIMEOUT_MILLIS / 1000} s. Its logs are in ${this.directory}.`,
    );
  }

  /** Describes the stack without starting it. */
  async readStatus(): Promise<StackStatus> {
    const { directory } = this;
    if (!existsSync(directory)) return { folder: directory };
    const response = await this.#sendRequest({ kind: "status" });
    response?.socket.destroy();
    if (response?.reply.kind === "status") return response.reply.status;
    const orphan = await RedisServer.find(directory);
    orphan?.release();
    return { folder: directory, redis: orphan && { pid: orphan.pid, url: getRedisUrl(directory) } };
  }

  /** Returns once both processes have gone, with the status that they had. */
  async stop(): Promise<StackStatus> {
    const status = await this.readStatus();
    if (!existsSync(this.directory)) return status;
    await this.#sendRequest({ kind: "stop" });
    await (await RedisServer.find(this.directory))?.stop();
    return status;
  }

  /** Returns undefined if no daemon is running. If one is shutting down, waits until it has exited. */
  async #sendRequest(request: Request): Promise<{ reply: Reply; socket: Socket } | undefined> {
    const holder = await connectToLockHolder(this.directory);
    if (!holder) return undefined;
    const { socket, pid } = holder;
    const createTimeoutError = (): HostwaveError =>
      new HostwaveError(
        "local_stack_silent",
        `The local stack has not answered for ${TIMEOUT_MILLIS / 1000} s. Its logs are in ${this.directory}. ` +
          `If it is stuck, \`kill -9 ${pid}\` is safe: the next command starts it again.`,
      );
    using _timer = setTimeout(() => socket.destroy(createTimeoutError()), TIMEOUT_MILLIS);
    socket.write(`${JSON.stringify(request)}\n`);
    const reply = JSON.parse((await readUntil(socket, /\n/)) ?? '{"kind":"leaving"}') as Reply;
    if (reply.kind === "ready" || reply.kind === "status") return { reply, socket };
    if (reply.kind === "failed") {
      socket.destroy();
      throw new HostwaveError(reply.code, reply.message);
    }
    await waitForClose(socket);
    if (socket.errored instanceof HostwaveError) throw socket.errored;
    return undefined;
  }
}
