import type { Destination, Origin } from "#core/model/target";
import { ConnectError, type Dialer, type Route } from "../transport.ts";
import {
  appendToHistory,
  type Closable,
  type OpenSession,
  PooledConnection,
  type PooledShell,
  StaleLoginError,
} from "./pooled-connection.ts";

/** Matches the time for which Redis routes a host's launches to the worker that last connected to it. */
const IDLE_SECONDS = 5 * 60;
/** An older login takes no new job, so a change to the account or its keys is seen within this time. */
const MAX_CONNECTION_AGE_MILLIS = 15 * 60_000;
/** Retention uses only open connections, so even one that will take no more jobs stays for this long. */
const MIN_IDLE_MILLIS = 2500;
/** Bounds the memory of idle connections when the file descriptor limit is high. */
const MAX_IDLE_CONNECTIONS = 10_000;

/** Reports the progress of a new connection to the caller. */
export interface WaitListener {
  /** Called when the request starts to wait for a host that has not responded yet. */
  onWaiting(): void;
  onResponse(): void;
}

export interface ConnectionRequest<Session extends Closable> {
  destination: Destination;
  origin?: Origin;
  /** The run ID and jid of the request. A request without them accepts any open connection. */
  run?: string;
  job?: string;
  /** The shell of an earlier request, which is reused if it is still open. */
  last?: PooledShell<Session>;
  waitListener?: WaitListener;
  onNote?(note: string): void;
}

/** A worker's connections. It keeps them within a number of file descriptors by closing idle ones. */
export class ConnectionPool<Session extends Closable> {
  readonly #dialer: Dialer;
  /** In least recently used order. */
  readonly #logins = new Set<PooledConnection<Session>>();
  /** The login that takes new jobs, by its route's key. Any other stays only for the jobs that it has. */
  readonly #current = new Map<string, PooledConnection<Session>>();
  readonly #openSession: OpenSession<Session>;
  readonly #waiters: (() => void)[] = [];
  #availableFiles: number;
  #closed = false;

  constructor(dialer: Dialer, files: number, openSession: OpenSession<Session>) {
    this.#dialer = dialer;
    this.#openSession = openSession;
    this.#availableFiles = files;
  }

  get size(): number {
    return this.#logins.size;
  }

  *shells(): Generator<PooledShell<Session>> {
    for (const login of this.#logins) yield* login.shells;
  }

  /**
   * Calls `callback` with a shell. `fresh` is true if the connection was opened for this request, so that a
   * failure reflects the host's current state.
   */
  async use<Result>(
    request: ConnectionRequest<Session>,
    callback: (shell: PooledShell<Session>, fresh: boolean) => Promise<Result>,
  ): Promise<Result> {
    const { destination, origin, run, waitListener } = request;
    const last = request.last?.open ? request.last : undefined;
    const route = last?.login.route ?? (await this.#dialer.resolveRoute(destination.connection, origin));
    for (const note of route.notes) request.onNote?.(note);
    const onResponse = (): void => waitListener?.onResponse();

    for (let firstTry = true; ; firstTry = false) {
      let login = last?.login ?? this.#findOrAddConnection(route, request);
      while (!login) {
        await new Promise<void>((resolve) => this.#waiters.push(resolve));
        login = this.#findOrAddConnection(route, request);
      }
      const fresh = !login.hasOpenedShell;
      if (fresh) waitListener?.onWaiting();
      const reused = firstTry && !fresh;
      this.#logins.delete(login);
      this.#logins.add(login);
      login.requestCount++;
      let shell: PooledShell<Session> | undefined;
      try {
        shell = last ?? (await login.getShell(destination, { run, reused, onResponse }));
        onResponse();
        // Connecting can change the notes, as when the route falls back to OpenSSH.
        if (fresh) for (const note of login.route.notes) request.onNote?.(note);
        shell.requestCount++;
        return await callback(shell, fresh);
      } catch (error) {
        // A reused connection may have died while idle, so its failure does not mean that the host is down.
        const outdated = error instanceof StaleLoginError || (reused && error instanceof ConnectError);
        if (shell || !outdated) throw error;
        this.#retire(login);
      } finally {
        login.requestCount--;
        login.lastUsed = performance.now();
        if (shell) {
          shell.requestCount--;
          shell.lastUsed = login.lastUsed;
        }
        this.#waiters.shift()?.();
      }
    }
  }

  closeIdle(maxConnections = MAX_IDLE_CONNECTIONS): void {
    const now = performance.now();
    for (const login of this.#logins) {
      login.closeUnneededShells();
      if (!login.isIdle) continue;
      const isExpired = isTooOld(login, now) && now - login.lastUsed > MIN_IDLE_MILLIS;
      if (isExpired || this.size > maxConnections || this.#current.get(login.route.key) !== login)
        login.close();
    }
  }

  async close(): Promise<void> {
    this.#closed = true;
    for (const login of this.#logins) login.close();
    for (const wake of this.#waiters.splice(0)) wake();
    await this.#dialer.close();
  }

  /** Returns undefined if a new connection is needed and no file descriptors are available. */
  #findOrAddConnection(
    route: Route,
    { destination, run, job }: ConnectionRequest<Session>,
  ): PooledConnection<Session> | undefined {
    if (this.#closed) throw new Error("the worker is stopping");
    const { loginEpoch } = destination;
    const epoch = route.persistSeconds === 0 ? job : run && loginEpoch && `${run} ${loginEpoch}`;
    const existing = this.#current.get(route.key);
    if (existing) {
      const isUsable =
        (!epoch || existing.epochs.includes(epoch)) &&
        (job === undefined || !isTooOld(existing, performance.now()));
      if (isUsable) return existing;
      this.#retire(existing);
    }
    return this.#freeDescriptors(route.descriptorCount)
      ? this.#add(route, appendToHistory(existing?.epochs, epoch))
      : undefined;
  }

  #add(route: Route, epochs: readonly string[]): PooledConnection<Session> {
    this.#availableFiles -= route.descriptorCount;
    const login: PooledConnection<Session> = new PooledConnection(route, epochs, {
      openSession: this.#openSession,
      onClose: () => {
        this.#logins.delete(login);
        this.#retire(login);
        this.#availableFiles += route.descriptorCount;
        this.#waiters.shift()?.();
      },
    });
    this.#current.set(route.key, login);
    return login;
  }

  #retire(login: PooledConnection<Session>): void {
    if (this.#current.get(login.route.key) === login) this.#current.delete(login.route.key);
    if (login.isIdle) login.close();
  }

  /**
   * Closes unused connections until `files` descriptors are free. A job on such a connection only misses its
   * exit notification, and its next poll reconnects.
   */
  #freeDescriptors(files: number): boolean {
    for (const includeWatched of [false, true]) {
      for (const login of this.#logins) {
        if (this.#availableFiles >= files) return true;
        if (login.requestCount === 0 && (includeWatched || !login.isWatched)) login.close();
      }
    }
    return this.#availableFiles >= files || this.#logins.size === 0;
  }
}

function isTooOld(login: PooledConnection<Closable>, now: number): boolean {
  const { route, created, lastUsed } = login;
  const idleTooLong = login.isIdle && now - lastUsed > (route.persistSeconds ?? IDLE_SECONDS) * 1000;
  return idleTooLong || now - created > MAX_CONNECTION_AGE_MILLIS;
}
