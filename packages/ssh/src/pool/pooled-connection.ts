import { createHash } from "node:crypto";
import type { Become, Destination } from "#core/model/target";
import { ConnectError, type Route, type SshConnection } from "../transport.ts";

/** sshd allows 10 channels on a connection, and uploads need some. */
const MAX_SESSIONS = 6;
const MAX_HISTORY_LENGTH = 100;
/** An idle shell of an unprivileged become user blocks `userdel` and `usermod` for anyone on the host. */
const UNPRIVILEGED_IDLE_MILLIS = 5000;

/** The interface of a shell session that the pool keeps open. */
export interface Closable {
  readonly closed: Promise<void>;
  close(): void;
  /** Like `close`, but resolves when the shell's processes have left the host. It never rejects. */
  exit(): Promise<void>;
}

export interface SessionRequest {
  become?: Become;
  /** Aborts the opening of the session. It has no effect once the session is open. */
  signal: AbortSignal;
  /** The configured connection timeout, in seconds. */
  timeout?: number;
  /**
   * Whether the connection was opened for an earlier request. Only then may `OpenSession` throw
   * `StaleLoginError`.
   */
  reused?: boolean;
}

export type OpenSession<Session> = (connection: SshConnection, request: SessionRequest) => Promise<Session>;

/** The account has changed on the host since the connection logged in. */
export class StaleLoginError extends Error {}

/** A persistent shell on a host, for one user. */
export interface PooledShell<Session extends Closable> {
  readonly login: PooledConnection<Session>;
  readonly session: Session;
  readonly hostKey: string | undefined;
  /** Undefined for the shell of the user who logged in. */
  readonly becomeUser: string | undefined;
  /** Callbacks of the running jobs that use this shell. They keep it open, and are called if it is lost. */
  readonly watchers: Set<() => void>;
  open: boolean;
  /** A newer shell takes the new jobs, and this one closes once nothing needs it. */
  replaced: boolean;
  /** The number of requests in flight. */
  requestCount: number;
  /** When its last request ended, from `performance.now()`. */
  lastUsed: number;
}

interface PooledConnectionHooks<Session> {
  openSession: OpenSession<Session>;
  onClose(): void;
}

/** The newest shell of one user, and the runs that had begun when it was opened. */
interface NewestShell<Session extends Closable> {
  opening: Promise<PooledShell<Session>>;
  runs: readonly string[];
  /** Set once `opening` has resolved. */
  shell?: PooledShell<Session>;
}

function isIdle({ requestCount, watchers }: PooledShell<Closable>): boolean {
  return requestCount === 0 && watchers.size === 0;
}

function isUnprivileged({ becomeUser }: PooledShell<Closable>): boolean {
  return becomeUser !== undefined && becomeUser !== "root" && becomeUser !== "#0";
}

/**
 * Appends `value` to a bounded history. A connection or shell that is recent enough for one run also
 * satisfies all earlier runs, so concurrent runs do not keep replacing it.
 */
export function appendToHistory(
  earlier: readonly string[] = [],
  value: string | undefined,
): readonly string[] {
  return value === undefined ? earlier : [...earlier.slice(-MAX_HISTORY_LENGTH), value];
}

/** One connection to a host, with a persistent shell for each user that jobs run as. */
export class PooledConnection<Session extends Closable> {
  readonly route: Route;
  /**
   * The login epochs that this connection satisfies. A request with any other epoch needs a new connection.
   */
  readonly epochs: readonly string[];
  readonly shells = new Set<PooledShell<Session>>();
  readonly created = performance.now();
  lastUsed = this.created;
  requestCount = 0;
  hasOpenedShell = false;
  readonly #hooks: PooledConnectionHooks<Session>;
  readonly #abortController = new AbortController();
  readonly #newest = new Map<string, NewestShell<Session>>();
  readonly #exiting = new Set<Promise<void>>();
  /** Each entry is a shell's key and a run for which such a shell has been opened. */
  #openedForRuns: readonly string[] = [];
  #connection: Promise<SshConnection> | undefined;

  constructor(route: Route, epochs: readonly string[], hooks: PooledConnectionHooks<Session>) {
    this.route = route;
    this.epochs = epochs;
    this.#hooks = hooks;
  }

  get isWatched(): boolean {
    for (const { watchers } of this.shells) if (watchers.size > 0) return true;
    return false;
  }

  get isIdle(): boolean {
    return this.requestCount === 0 && !this.isWatched;
  }

  /** Each run gets a become shell that was opened after it began, so the host's rules are applied anew. */
  getShell(
    { become, connection }: Destination,
    { run, reused, onResponse }: { run: string | undefined; reused: boolean; onResponse(): void },
  ): Promise<PooledShell<Session>> {
    // The key includes the password, so that a run with a wrong password cannot reuse an authenticated become
    // shell.
    const key = become ? createHash("sha256").update(JSON.stringify(become)).digest("hex") : "";
    const existing = this.#newest.get(key);
    if (existing && (!become || run === undefined || existing.runs.includes(run))) return existing.opening;

    existing?.opening.then((shell) => this.replace(shell)).catch(() => {});
    // A run that reopens its shell keeps its login, as it would keep Ansible's ControlPersist connection.
    const isReopened = run !== undefined && this.#openedForRuns.includes(`${key} ${run}`);
    const request = {
      become,
      signal: this.#abortController.signal,
      timeout: connection.timeout,
      reused: reused && !isReopened,
    };
    const newest: NewestShell<Session> = {
      opening: this.#open(request, onResponse),
      runs: appendToHistory(existing?.runs, run),
    };
    this.#newest.set(key, newest);
    void newest.opening
      .then(
        (shell) => {
          newest.shell = shell;
          if (run !== undefined && !isReopened)
            this.#openedForRuns = appendToHistory(this.#openedForRuns, `${key} ${run}`);
          return shell.session.closed;
        },
        (error) => error instanceof ConnectError && this.#handleConnectionLoss(),
      )
      .then(() => this.#newest.get(key) === newest && this.#newest.delete(key));
    return newest.opening;
  }

  /** Gives new jobs a new shell, and closes `shell` once it is idle. */
  replace(shell: PooledShell<Session>): void {
    shell.replaced = true;
    this.#removeFromNewest(shell);
    this.closeUnneededShells();
  }

  closeUnneededShells(): void {
    for (const shell of this.shells) {
      const isExpired =
        isUnprivileged(shell) && performance.now() - shell.lastUsed > UNPRIVILEGED_IDLE_MILLIS;
      if (!(shell.replaced || isExpired) || !isIdle(shell)) continue;
      if (isUnprivileged(shell)) this.#exitShell(shell);
      else this.#closeShell(shell);
    }
  }

  /**
   * Ends the idle shells of unprivileged become users other than that of `current`, each after `beforeExit`,
   * which must not reject. Resolves when no shell of this login is exiting.
   */
  async exitOtherUsersShells(
    current: PooledShell<Session>,
    beforeExit: (shell: PooledShell<Session>) => Promise<void>,
  ): Promise<void> {
    for (const shell of this.shells) {
      if (shell.becomeUser === current.becomeUser || !isUnprivileged(shell) || !isIdle(shell)) continue;
      this.#exitShell(shell, beforeExit(shell));
    }
    await Promise.all(this.#exiting);
  }

  /** Closes the connection without notifying watchers. */
  close(): void {
    if (this.#abortController.signal.aborted) return;
    this.#abortController.abort(
      new ConnectError("connection_lost", "the connection to the host was closed", "later"),
    );
    for (const shell of this.shells) this.#closeShell(shell);
    this.#connection?.then((connection) => connection.close()).catch(() => {});
    this.#hooks.onClose();
  }

  async #open(request: SessionRequest, onResponse: () => void): Promise<PooledShell<Session>> {
    this.#connection ??= this.#connect(onResponse);
    const sshConnection = await this.#connection;
    onResponse();
    this.#evictShellIfFull();

    const session = await this.#hooks.openSession(sshConnection, request);
    const shell: PooledShell<Session> = {
      login: this,
      session,
      hostKey: sshConnection.hostKey,
      becomeUser: request.become?.user,
      watchers: new Set(),
      open: true,
      replaced: false,
      requestCount: 0,
      lastUsed: performance.now(),
    };
    this.hasOpenedShell = true;
    this.shells.add(shell);
    void session.closed.then(() => {
      // An unresponsive shell may indicate a half-open connection, so close the connection too.
      if (shell.open) this.#handleConnectionLoss();
      shell.open = false;
    });
    return shell;
  }

  async #connect(onResponse: () => void): Promise<SshConnection> {
    try {
      const connection = await this.route.connect(this.#abortController.signal, onResponse);
      void connection.closed.then(() => this.#handleConnectionLoss());
      return connection;
    } catch (error) {
      this.#handleConnectionLoss();
      throw error;
    }
  }

  #removeFromNewest(shell: PooledShell<Session>): void {
    for (const [key, newest] of this.#newest) if (newest.shell === shell) this.#newest.delete(key);
  }

  /** The jobs of a shell that is closed here poll again soon, and so move to a newer one. */
  #evictShellIfFull(): void {
    if (this.shells.size < MAX_SESSIONS) return;
    const unused = [...this.shells].filter(({ requestCount }) => requestCount === 0);
    const evicted = unused.find(({ replaced }) => replaced) ?? unused[0];
    if (!evicted) return;
    this.#closeShell(evicted);
    for (const notify of evicted.watchers) notify();
  }

  #removeShell(shell: PooledShell<Session>): void {
    shell.open = false;
    this.shells.delete(shell);
    this.#removeFromNewest(shell);
  }

  #exitShell(shell: PooledShell<Session>, lastRequests = Promise.resolve()): void {
    this.#removeShell(shell);
    const exiting = lastRequests
      .then(() => shell.session.exit())
      .finally(() => this.#exiting.delete(exiting));
    this.#exiting.add(exiting);
  }

  #closeShell(shell: PooledShell<Session>): void {
    this.#removeShell(shell);
    shell.session.close();
  }

  #handleConnectionLoss(): void {
    const watchers = [...this.shells].flatMap((shell) => [...shell.watchers]);
    this.close();
    for (const notify of watchers) notify();
  }
}
