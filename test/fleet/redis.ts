import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Redis } from "ioredis";
import { Program } from "./program.ts";
import { findFreePort } from "./sshd.ts";

export interface RedisOptions {
  /** Directives over the defaults, such as `{ maxmemory: "2mb", replicaof: ["127.0.0.1", 6379] }`. */
  config?: Record<string, string | number | (string | number)[]>;
  /** Required of clients, and part of `url`. */
  password?: string;
  /** `redis-server` by default. */
  program?: string;
}

export interface TestRedis extends AsyncDisposable {
  readonly url: string;
  readonly port: number;
  /** Where its data lives. */
  readonly dir: string;
  /** The current server, for its pid, its log and signals such as SIGSTOP. */
  readonly process: Program;
  /** Sends one command, on a connection of its own. */
  command(name: string, ...args: (string | number | Buffer)[]): Promise<unknown>;
  /** Kills the server with SIGKILL. */
  kill(): Promise<void>;
  /** Shuts the server down cleanly. */
  stop(): Promise<void>;
  /** Starts it again on the same port and data, with any further directives. */
  start(config?: RedisOptions["config"]): Promise<void>;
}

/** Starts a real redis-server on loopback. What it has acknowledged survives `kill()`. */
export async function startRedis({
  config,
  password,
  program = "redis-server",
}: RedisOptions = {}): Promise<TestRedis> {
  const dir = await mkdtemp(join(tmpdir(), "hostwave-redis-"));
  let port: number;
  let server: Program;

  async function start(overrides?: RedisOptions["config"]): Promise<void> {
    const directives = {
      bind: "127.0.0.1",
      port,
      dir,
      save: "",
      appendonly: "yes",
      appendfsync: "always",
      "maxmemory-policy": "noeviction",
      ...(password && { requirepass: password }),
      ...config,
      ...overrides,
    };
    const args = Object.entries(directives).flatMap(([name, value]) => [`--${name}`, value].flat());
    server = new Program(program, args.map(String));
    await server.waitFor(/ready to accept connections/i);
  }

  // Another test can take the port before the server does.
  for (;;) {
    port = await findFreePort();
    try {
      await start();
      break;
    } catch (error) {
      if (String(error).includes("Address already in use")) continue;
      await rm(dir, { recursive: true, force: true });
      throw error;
    }
  }

  return {
    url: `redis://${password ? `:${encodeURIComponent(password)}@` : ""}127.0.0.1:${port}`,
    port,
    dir,
    get process() {
      return server;
    },
    async command(name, ...args) {
      const client = new Redis({ host: "127.0.0.1", port, password, protocol: 2, retryStrategy: () => null });
      // The command's own rejection reports a failure to connect.
      client.on("error", () => {});
      try {
        return await client.call(name, ...args);
      } finally {
        client.disconnect();
      }
    },
    start,
    async kill() {
      await server.kill();
    },
    async stop() {
      await server.kill("SIGTERM");
    },
    async [Symbol.asyncDispose]() {
      await server.kill();
      await rm(dir, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}
