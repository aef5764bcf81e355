import type { Duplex } from "node:stream";
import type { Client, ClientChannel } from "ssh2";
import { getErrorMessage } from "#core/errors";
import { raceWithSignal } from "../abortable.ts";
import { parseSetEnvVariables } from "../config/environment.ts";
import {
  classifyNetworkError,
  createConnectionLostError,
  createForwardingRefusedError,
  createSessionRefusedError,
} from "../connect-errors.ts";
import type { Endpoint } from "../endpoint/endpoint.ts";
import { getShellCommand, ShellSet } from "../shell-set.ts";
import type { Shell, ShellOptions, SshConnection } from "../transport.ts";

const ADMINISTRATIVELY_PROHIBITED = 1;

export class Ssh2Connection implements SshConnection {
  readonly hostKey: string;
  readonly #closing = Promise.withResolvers<void>();
  readonly closed: Promise<void> = this.#closing.promise;
  readonly #client: Client;
  readonly #socket: Duplex;
  readonly #hostPort: string;
  readonly #shells = new ShellSet();
  /** Callbacks that fail the open tunnels and pending requests when the connection closes. */
  readonly #closeCallbacks = new Set<() => void>();
  #forwardsAgent: boolean;
  #isClosed = false;

  constructor(client: Client, socket: Duplex, hostKey: string, endpoint: Endpoint) {
    this.hostKey = hostKey;
    this.#client = client;
    this.#socket = socket;
    this.#hostPort = endpoint.hostPort;
    sendEnvironmentBeforeExec(client, { ...endpoint.sendEnv, ...parseSetEnvVariables(endpoint.settings) });
    this.#forwardsAgent = endpoint.forwardAgent !== undefined;
    const close = (): void => this.close();
    client.on("error", close).on("end", close).on("close", close);
  }

  async openShell(signal: AbortSignal, shellOptions: ShellOptions = {}): Promise<Shell> {
    const options = { agentForward: this.#forwardsAgent, pty: shellOptions.terminal };
    try {
      const { promise: exited, resolve: onExit } = Promise.withResolvers<number | null>();
      // The exit can come in the same packet as the opening, so the listener is added at once.
      const channel = await this.#openChannel(
        (done) =>
          this.#client.exec(getShellCommand(shellOptions), options, (error, opened) =>
            done(error, opened?.once("exit", onExit)),
          ),
        signal,
      );
      const close = (): void => destroyChannel(channel);
      return this.#shells.wrapShell(
        { stdin: channel, stdout: channel, stderr: channel.stderr, close },
        exited,
      );
    } catch (error) {
      signal.throwIfAborted();
      if (this.#isClosed) throw createConnectionLostError(this.#hostPort);
      const isSessionRefused = "reason" in (error as object);
      if (isSessionRefused || !options.agentForward)
        throw createSessionRefusedError(this.#hostPort, getErrorMessage(error));
      // Like ssh, continue without agent forwarding if the host rejects it.
      this.#forwardsAgent = false;
      return this.openShell(signal, shellOptions);
    }
  }

  /** A byte stream from this host to the sshd of another. */
  async openTunnel({ host, port, hostPort }: Endpoint, signal: AbortSignal): Promise<Duplex> {
    try {
      const channel = await this.#openChannel(
        (done) => this.#client.forwardOut("127.0.0.1", 0, host, port, done),
        signal,
      );
      const failTunnel = (): void =>
        void channel.emit("error", createConnectionLostError(`the jump host ${this.#hostPort}`));
      this.#closeCallbacks.add(failTunnel);
      return channel.on("error", () => {}).once("close", () => this.#closeCallbacks.delete(failTunnel));
    } catch (error) {
      signal.throwIfAborted();
      if (this.#isClosed) throw createConnectionLostError(`the jump host ${this.#hostPort}`);
      if ((error as { reason?: number }).reason === ADMINISTRATIVELY_PROHIBITED)
        throw createForwardingRefusedError(hostPort);
      throw classifyNetworkError(error, `${hostPort} (from the jump host ${this.#hostPort})`);
    }
  }

  close(): void {
    if (this.#isClosed) return;
    this.#isClosed = true;
    this.#shells.closeAll();
    for (const callback of this.#closeCallbacks) callback();
    // The disconnect message is written at once. Waiting for the reply could take for ever.
    this.#client.end();
    this.#socket.destroy();
    this.#closing.resolve();
  }

  #openChannel(
    request: (done: (error: Error | undefined, channel: ClientChannel) => void) => void,
    signal: AbortSignal,
  ): Promise<ClientChannel> {
    const opening = new Promise<ClientChannel>((resolve, reject) => {
      if (this.#isClosed) return reject();
      this.#closeCallbacks.add(reject);
      request((error, channel) => {
        this.#closeCallbacks.delete(reject);
        if (error) reject(error);
        else resolve(channel);
      });
    });
    return raceWithSignal(opening, signal, destroyChannel);
  }
}

/** ssh2 releases a channel only after all of its received data has been read. */
function destroyChannel(channel: ClientChannel): void {
  channel.stderr.resume();
  // `destroy` alone would defer the close until a host that has stopped reading takes the pending writes.
  channel.close();
  channel.resume().destroy();
}

interface ChannelRequests {
  env(channelId: number, name: string, value: string, wantReply: boolean): void;
  exec(channelId: number, command: string, wantReply: boolean): void;
}

/**
 * Sends `env` on each session without requesting replies, as OpenSSH does. The `env` option of ssh2 2.0 waits
 * for exactly one reply: it hangs with no variables, takes a second variable's reply for that of the next
 * request, and fails the session if `AcceptEnv` excludes a variable.
 */
function sendEnvironmentBeforeExec(client: Client, env: Record<string, string>): void {
  const { _protocol: protocol } = client as Client & { _protocol: ChannelRequests };
  const exec = protocol.exec.bind(protocol);
  protocol.exec = (channelId, command, wantReply) => {
    for (const [name, value] of Object.entries(env)) protocol.env(channelId, name, value, false);
    exec(channelId, command, wantReply);
  };
}
