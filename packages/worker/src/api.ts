import type { HostKeyChecking } from "#core/model/target";

export interface WorkerOptions {
  /** A Redis URL; `HOSTWAVE_REDIS_URL` by default. */
  redis?: string;
  /** `HOSTWAVE_PREFIX` by default. */
  prefix?: string;
  /** `HOSTWAVE_SECRET` by default. In a list, the first secret encrypts, and all of them decrypt. */
  secret?: string | string[];
  /** The maximum number of in-flight SSH requests. Jobs that are running on hosts do not count. 64 by default. */
  concurrency?: number;
  zone?: string;
  /** Lets runs execute commands on this machine: `-c local`, and their own proxy commands. */
  allowLocal?: boolean;
  /** The origins that `--notify` may post to; `HOSTWAVE_NOTIFY_ORIGINS` by default. */
  notifyOrigins?: string[];
  /** The HMAC key for those requests; `HOSTWAVE_NOTIFY_SECRET` by default. */
  notifySecret?: string;
  /** Handshakes in flight per jump host, across all workers. 8 by default. */
  jumpHandshakes?: number;
  /** Serves `/healthz` and `/readyz` on `PORT` or `ADDRESS:PORT`. */
  health?: string;
  /** A pino level; `warn` by default. Logs go to stderr. */
  logLevel?: string;
  /** This and the following SSH settings are defaults for runs that do not specify them. */
  user?: string;
  privateKey?: string;
  sshConfig?: string;
  knownHosts?: string;
  hostKeyChecking?: HostKeyChecking;
}

export interface Worker extends AsyncDisposable {
  readonly id: string;
  /** Resolves when the worker has stopped, after `close()` or a drain. */
  readonly closed: Promise<void>;
  resize(concurrency: number): void;
  /** Stops the worker and reassigns its hosts to the other workers. Jobs on hosts keep running. */
  close(): Promise<void>;
}
