import { spawn } from "node:child_process";
import { rm } from "node:fs/promises";
import type { Readable } from "node:stream";
import pLimit from "p-limit";
import { raceWithSignal } from "../abortable.ts";
import { createConnectionLostError, createSessionRefusedError } from "../connect-errors.ts";
import type { Endpoint } from "../endpoint/endpoint.ts";
import { getSpawnOptions } from "../local-environment.ts";
import { getShellCommand, ShellSet } from "../shell-set.ts";
import type { Shell, ShellOptions, SshConnection } from "../transport.ts";
import { buildMuxClientArguments, buildProxyCommand, buildSendEnvOptions } from "./command.ts";
import masterScript from "./master.sh?raw";

export interface MasterOptions {
  program: string;
  args: string[];
  env: Record<string, string>;
  /** A private directory, which is removed when the master exits. */
  directory: string;
  control: string;
}

/**
 * A connection through an OpenSSH control master. Each shell is a separate `ssh` process that multiplexes
 * over it.
 */
export class OpensshConnection implements SshConnection {
  hostKey: string | undefined;
  readonly closed: Promise<void>;
  /** Resolves with the exit code when the log has ended. Rejects if the process could not be spawned. */
  readonly ended: Promise<number | null>;
  readonly log: Readable | undefined;
  readonly #endpoint: Endpoint;
  readonly #program: string;
  readonly #control: string;
  readonly #shells = new ShellSet();
  readonly #stopMaster: () => void;
  /** The log does not say which shell a line is about, so they open one at a time. */
  readonly #serialize = pLimit(1);
  #isClosed = false;

  constructor(endpoint: Endpoint, { program, args, env, directory, control }: MasterOptions) {
    this.#endpoint = endpoint;
    this.#program = program;
    this.#control = control;
    const options = getSpawnOptions(endpoint.config.local);
    const master = spawn("/bin/sh", ["-c", masterScript, "hostwave-ssh", directory, program, ...args], {
      ...options,
      env: { ...options.env, ...env },
      stdio: ["pipe", "ignore", "pipe"],
    });
    // A process that could not be started may have no streams.
    this.log = master.stderr?.setEncoding("utf8");
    this.#stopMaster = () => master.stdin?.destroy();
    // A daemon that a ProxyCommand started may keep the log open.
    master.once("exit", () => setTimeout(() => master.stderr.destroy(), 500).unref());
    this.ended = new Promise((resolve, reject) => master.once("close", resolve).on("error", reject));
    this.closed = this.ended
      .finally(() => {
        this.close();
        return rm(directory, { recursive: true, force: true });
      })
      .then(
        () => {},
        () => {},
      );
  }

  async openShell(signal: AbortSignal, shellOptions: ShellOptions = {}): Promise<Shell> {
    signal.throwIfAborted();
    return raceWithSignal(
      this.#serialize(() => this.#openShell(shellOptions)),
      signal,
      (late) => late.close(),
    );
  }

  /** Returns a ProxyCommand that reaches another host through this connection. */
  getProxyCommand(): string {
    return buildProxyCommand([this.#program, ...buildMuxClientArguments(this.#control)]);
  }

  close(): void {
    this.#isClosed = true;
    this.#shells.closeAll();
    this.#stopMaster();
  }

  async #openShell(shellOptions: ShellOptions): Promise<Shell> {
    const { hostPort, forwardAgent, settings, config } = this.#endpoint;
    if (this.#isClosed) throw createConnectionLostError(hostPort);
    const variables = settings.get("setenv");
    const args = [
      ...buildMuxClientArguments(this.#control),
      ...(shellOptions.terminal ? ["-tt", "-e", "none"] : []),
      ...(forwardAgent ? ["-A"] : []),
      ...(variables ? ["-o", `SetEnv=${variables.text}`] : []),
      ...buildSendEnvOptions(this.#endpoint).flatMap((option) => ["-o", option]),
      "host",
      getShellCommand(shellOptions),
    ];
    const shell = await this.#shells.spawn(this.#program, args, getSpawnOptions(config.local));
    const sessionError = await this.#waitForSessionError(shell);
    if (sessionError === undefined) return shell;
    shell.close();
    throw createSessionRefusedError(hostPort, sessionError);
  }

  /**
   * Returns the reason if the host rejects the session. Before any input is sent, only the master's log
   * reports that.
   */
  #waitForSessionError({ stdout }: Shell): Promise<string | undefined> {
    return new Promise((resolve) => {
      let logged = "";
      const settle = (sessionError?: string): void => {
        this.log?.off("data", handleLogChunk).resume();
        stdout.off("finish", settle);
        resolve(sessionError);
      };
      function handleLogChunk(chunk: string): void {
        logged = logged.slice(-200) + chunk;
        const outcome = /Sending command: |channel \d+: (open failed)/.exec(logged);
        if (outcome) settle(outcome[1]);
      }
      this.log?.on("data", handleLogChunk);
      stdout.once("finish", settle);
    });
  }
}
