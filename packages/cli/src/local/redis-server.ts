import type { Socket } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HostwaveError } from "#core/errors";
import { startInBackground } from "./background.ts";
import { findRedisServer } from "./install.ts";
import { connectSocket, readUntil, waitForClose } from "./socket.ts";
import { checkFreeSpace, ensureShortPath } from "./state-directory.ts";

const SOCKET = "redis.sock";
/**
 * The daemon logs in under this name only so that its connections can be distinguished from its clients'.
 * The name cannot change: a Redis server that an earlier version started knows no other.
 */
const DAEMON_USER = "keeper";

/** Paths are relative to the stack directory, whose absolute path may be too long for a socket. */
const directives = {
  port: "0",
  unixsocket: SOCKET,
  unixsocketperm: "600",
  save: "",
  appendonly: "yes",
  appendfsync: "always",
  "maxmemory-policy": "noeviction",
  user: [DAEMON_USER, "on", "nopass", "~*", "&*", "+@all"],
};

export function getRedisUrl(directory: string): string {
  return `redis+unix://${join(ensureShortPath(directory), SOCKET).split("/").map(encodeURIComponent).join("/")}`;
}

export function getDaemonRedisUrl(directory: string): string {
  return getRedisUrl(directory).replace("://", `://${DAEMON_USER}:any@`);
}

/**
 * A handle on the stack's Redis server. It is a connection and not a child process, because the
 * server outlives a daemon that is killed or replaced, and the next one takes it over.
 */
export class RedisServer {
  readonly pid: number;
  readonly #socket: Socket;

  private constructor(socket: Socket, pid: number) {
    this.#socket = socket;
    this.pid = pid;
  }

  static async find(directory: string): Promise<RedisServer | undefined> {
    const socket = await connectSocket(join(ensureShortPath(directory), SOCKET));
    if (!socket) return undefined;
    socket.write("INFO server\r\n");
    const pid = (await readUntil(socket, /\r\n\r\n$|^-.*\r\n/))?.match(/^process_id:(\d+)/m)?.[1];
    if (pid) return new RedisServer(socket, Number(pid));
    socket.destroy();
    return undefined;
  }

  /** Only the holder of the stack's lock may call this. It returns once the data is loaded. */
  static async findOrStart(directory: string): Promise<RedisServer> {
    const found = await RedisServer.find(directory);
    if (found && (await found.isServing())) return found;
    checkFreeSpace(directory);
    const args = Object.entries(directives).flatMap(([name, value]) => [`--${name}`, value].flat());
    const started = startInBackground("Redis", [findRedisServer(process.env), ...args], {
      log: join(directory, "redis.log"),
      env: process.env,
    });
    // A server with corrupt data opens its socket before it exits.
    while (started.isRunning()) {
      const server = await RedisServer.find(directory);
      if (server && (await server.isServing())) return server;
      await sleep(5);
    }
    throw new HostwaveError(
      "local_stack_failed",
      "The local stack's Redis was stopped as it started. Try again.",
    );
  }

  /** Waits while the server loads its data. Returns false if it has exited. */
  async isServing(): Promise<boolean> {
    for (;;) {
      this.#socket.write("PING\r\n");
      const reply = await readUntil(this.#socket, /\r\n/);
      if (!reply?.startsWith("-LOADING")) return reply !== undefined;
      await sleep(10);
    }
  }

  /** Counts the connections of commands, dashboards and other workers. */
  async countClients(): Promise<number> {
    this.#socket.write("CLIENT LIST\r\n");
    const list = (await readUntil(this.#socket, /\n\r\n$|^-.*\r\n/)) ?? "";
    const lines = list.split("\n").filter((line) => line.includes(" user=default"));
    // One of them is this connection.
    return Math.max(0, lines.length - 1);
  }

  /** Fails if the server exits before the work is done, which would otherwise wait for it for ever. */
  async failOnExit<Result>(work: Promise<Result>): Promise<Result> {
    const exited = waitForClose(this.#socket).then(() => {
      throw new HostwaveError(
        "local_stack_failed",
        'The local stack\'s Redis exited as its worker started, as it does when its disk is full. See redis.log in the directory that "hostwave local status" names.',
      );
    });
    return Promise.race([work, exited]);
  }

  async stop(): Promise<void> {
    this.#socket.write("SHUTDOWN\r\n");
    await waitForClose(this.#socket);
  }

  /** Disconnects, and leaves the server running. */
  release(): void {
    this.#socket.destroy();
  }
}
