import { createHash } from "node:crypto";
import { createConnectTimeoutError, wrapJumpHostError } from "../connect-errors.ts";
import type { Endpoint } from "../endpoint/endpoint.ts";
import { computeRouteKey } from "../endpoint/route-key.ts";
import type { KeyedSemaphore } from "../keyed-semaphore.ts";
import type { ConnectError, DialerOptions, SshConnection, WorkerCoordinator } from "../transport.ts";
import { FailureCache } from "./failure-cache.ts";
import { JumpHostPool } from "./jump-host-pool.ts";

/** One connection attempt, as passed to a transport. */
export interface ConnectAttempt<L> {
  readonly endpoint: Endpoint;
  /** The open connection to the endpoint's jump host. */
  readonly jump: L | undefined;
  readonly peers: WorkerCoordinator;
  /**
   * Aborts if the caller aborts or the timeout expires. It never aborts after authentication has succeeded.
   */
  readonly signal: AbortSignal;
  /** Stops the timeout until `work` settles, and then restarts it in full. */
  suspendTimeout<Result>(work: Promise<Result>): Promise<Result>;
  onResponse(): void;
  /** Starts the authentication timeout. If that expires, `createError` creates the error. */
  onKeyExchanged(createError: (seconds: number) => ConnectError): void;
}

/**
 * A rejected password, or an agent that waits for confirmation, takes seconds regardless of network latency.
 */
const MIN_AUTH_TIMEOUT_SECONDS = 30;
/** If a host has not responded within this time, its handshake permit for the jump host is released. */
const UNRESPONSIVE_PERMIT_MILLIS = 1000;

/** The connection logic that both SSH transports share: jump hosts, handshake permits and timeouts. */
export class Connector<L extends SshConnection> {
  readonly #jumpHosts = new JumpHostPool<L>();
  readonly #failureCache = new FailureCache();
  readonly #login: (attempt: ConnectAttempt<L>) => Promise<L>;
  readonly #program: string | undefined;
  readonly #machinePermits: KeyedSemaphore;
  readonly #options: DialerOptions;

  constructor(
    login: (attempt: ConnectAttempt<L>) => Promise<L>,
    program: string | undefined,
    machinePermits: KeyedSemaphore,
    options: DialerOptions,
  ) {
    this.#login = login;
    this.#program = program;
    this.#machinePermits = machinePermits;
    this.#options = options;
  }

  async connect(
    endpoint: Endpoint,
    signal: AbortSignal,
    onResponse: () => void,
    isJumpHost = false,
  ): Promise<L> {
    const { jump } = endpoint;
    if (!jump) {
      const permitKey = isJumpHost ? endpoint.hostPort : getProxyPermitKey(endpoint);
      return this.#connectWithPermits(endpoint, undefined, permitKey, signal, onResponse);
    }
    const lease = await this.#jumpHosts
      .acquireLease(
        computeRouteKey(jump, this.#program),
        (jumpSignal) => this.connect(jump, jumpSignal, () => {}, true),
        signal,
      )
      .catch((error) => Promise.reject(wrapJumpHostError(jump.alias, error)));
    try {
      const connection = await this.#connectWithPermits(
        endpoint,
        lease.connection,
        jump.hostPort,
        signal,
        onResponse,
      );
      void connection.closed.then(lease.release);
      return connection;
    } catch (error) {
      lease.release();
      throw error;
    }
  }

  close(): Promise<void> {
    return this.#jumpHosts.close();
  }

  async #connectWithPermits(
    endpoint: Endpoint,
    jump: L | undefined,
    permitKey: string | undefined,
    signal: AbortSignal,
    onResponse: () => void,
  ): Promise<L> {
    const { peers, onHandshake } = this.#options;
    // Private networks reuse addresses, so the key includes the jump host or proxy command.
    const machine = `${endpoint.jump?.hostPort ?? endpoint.proxyCommand ?? ""} ${endpoint.hostPort}`;
    const releaseMachinePermit = await this.#machinePermits.acquirePermit(machine, signal);
    const attempt = new AbortController();
    const abortAttempt = (): void => attempt.abort(signal.reason);
    let releaseJumpPermit: (() => void) | undefined;
    let hasResponded = false;
    let timeoutTimer: NodeJS.Timeout | undefined;
    let unresponsiveTimer: NodeJS.Timeout | undefined;

    function releaseJumpPermitOnce(): void {
      releaseJumpPermit?.();
      releaseJumpPermit = undefined;
    }
    const createDefaultError = (seconds: number): ConnectError =>
      createConnectTimeoutError(endpoint.hostPort, seconds, hasResponded);
    const restartTimeout = (seconds: number, createError = createDefaultError): void => {
      clearTimeout(timeoutTimer);
      timeoutTimer = setTimeout(() => {
        const error = createError(seconds);
        // Fail the waiting aliases of this machine too. Otherwise each group of them would wait for its own
        // timeout.
        if (!hasResponded) this.#machinePermits.rejectWaiters(machine, error);
        attempt.abort(error);
      }, seconds * 1000);
    };

    try {
      if (permitKey) releaseJumpPermit = await peers.acquirePermit(permitKey, signal);
      signal.throwIfAborted();
      this.#failureCache.throwIfCached(endpoint);
      signal.addEventListener("abort", abortAttempt);
      if (jump || endpoint.proxyCommand)
        unresponsiveTimer = setTimeout(releaseJumpPermitOnce, UNRESPONSIVE_PERMIT_MILLIS);
      restartTimeout(endpoint.timeout);
      const connection = await this.#login({
        endpoint,
        jump,
        peers,
        signal: attempt.signal,
        suspendTimeout(work) {
          clearTimeout(timeoutTimer);
          return work.finally(() => restartTimeout(endpoint.timeout));
        },
        onResponse() {
          if (attempt.signal.aborted) return;
          clearTimeout(unresponsiveTimer);
          restartTimeout(endpoint.timeout);
          if (!hasResponded) onResponse();
          hasResponded = true;
        },
        onKeyExchanged: (createError) =>
          restartTimeout(Math.max(endpoint.timeout, MIN_AUTH_TIMEOUT_SECONDS), createError),
      }).catch((error) => {
        this.#failureCache.recordFailure(endpoint, error);
        throw error;
      });
      onHandshake();
      return connection;
    } finally {
      clearTimeout(timeoutTimer);
      clearTimeout(unresponsiveTimer);
      signal.removeEventListener("abort", abortAttempt);
      releaseJumpPermitOnce();
      releaseMachinePermit();
    }
  }
}

/**
 * Returns a permit key for a ProxyCommand such as `ssh -W %h:%p gateway`, which acts as a jump host. The key
 * is stored in Redis, so it contains only a hash of the command.
 */
function getProxyPermitKey({ settings }: Endpoint): string | undefined {
  const command = settings.get("proxycommand")?.text ?? "";
  if (!/(^|[\s/])ssh\s/.test(command)) return undefined;
  return `command:${createHash("sha256").update(command).digest("hex").slice(0, 16)}`;
}
