import type { Readable, Writable } from "node:stream";
import { HostwaveError } from "#core/errors";
import type { Connection, Origin } from "#core/model/target";

/** The byte streams of one `/bin/sh -s` on a host. `stdout` closes when the shell or its connection does. */
export interface Shell {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Set before `stdout` ends, if the shell exited by itself and the host reported its status. */
  exitStatus?: number;
  close(): void;
}

export interface ShellOptions {
  terminal?: boolean;
}

/** One authenticated connection to a host. It detects an unresponsive peer and then closes. */
export interface SshConnection {
  /** The SHA256 fingerprint of the host's key, where the transport can tell. */
  readonly hostKey: string | undefined;
  /** Resolves when the connection has closed for any reason. It never rejects. */
  readonly closed: Promise<void>;
  /** With `terminal`, the shell has a pseudo-terminal for stdin and stdout if the host grants one. */
  openShell(signal: AbortSignal, options?: ShellOptions): Promise<Shell>;
  close(): void;
}

/** A `Connection` with the worker's SSH set-up applied. */
export interface Route {
  /** Equal only for routes with the same address, user, path, credentials and host-key policy. Holds no secret. */
  readonly key: string;
  /** The number of this process's file descriptors that a connection with one open shell uses. */
  readonly descriptorCount: number;
  /** Warnings for the operator, such as why OpenSSH was selected. They never name a single host. */
  readonly notes: readonly string[];
  /**
   * The configured number of idle seconds for which a connection accepts new jobs. With 0, each job opens a
   * new connection.
   */
  readonly persistSeconds?: number;
  /** Makes one connection attempt. `onResponse` is called when the first bytes arrive from the peer. */
  connect(signal: AbortSignal, onResponse: () => void): Promise<SshConnection>;
}

export interface Dialer {
  resolveRoute(connection: Connection, origin?: Origin): Promise<Route>;
  /** Closes shared resources, such as connections to jump hosts. */
  close(): Promise<void>;
}

/** State that transports share with other workers. */
export interface WorkerCoordinator {
  /** Stores `key` for `host` unless a key is pinned already, and returns the pinned one. */
  pinHostKey(host: string, key: string): Promise<string>;
  /**
   * Waits for a permit for a handshake with or through `jumpHost`, and returns the function that releases it.
   */
  acquirePermit(jumpHost: string, signal: AbortSignal): Promise<() => void>;
}

export interface DialerOptions {
  /** Whether a run may have this machine execute something: `-c local`, or a proxy command of its own. */
  allowLocal: boolean;
  /** The worker's own settings, used where a run names none. */
  defaults: Pick<Connection, "user" | "keyFile" | "sshConfig" | "knownHosts" | "hostKeyChecking">;
  peers: WorkerCoordinator;
  /** Called for each completed SSH handshake. */
  onHandshake(): void;
}

/** Connecting to a host or authenticating with it failed. */
export class ConnectError extends HostwaveError {
  /**
   * - `never`: a rejected login, a bad host key or a bad setting. A retry would fail, and could cause a ban.
   * - `later`: the host or the network is down.
   * - `unsure`: the host ended the login without a recognized reason. That is usually a rejection,
   *   so it is tried again only on request, or for the result of a job that has been launched.
   * - `busy`: sshd dropped the handshake, as it does past `MaxStartups`.
   */
  readonly retry: "never" | "later" | "unsure" | "busy";

  constructor(code: string, message: string, retry: ConnectError["retry"]) {
    super(code, message);
    this.retry = retry;
  }
}
