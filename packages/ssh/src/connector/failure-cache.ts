import { LRUCache } from "lru-cache";
import type { Endpoint } from "../endpoint/endpoint.ts";
import { isRefusedLogin } from "../login-errors.ts";
import { ConnectError } from "../transport.ts";

/** Long enough to cover the other hosts of a run, and shorter than it takes an operator to fix the cause. */
export const FAILURE_TTL_MILLIS = 3000;

/**
 * Caches the failures that also apply to other hosts. If each host repeated them, sshd would ban the worker.
 */
export class FailureCache {
  readonly #errors = new LRUCache<string, ConnectError>({ max: 1000, ttl: FAILURE_TTL_MILLIS });

  /** Throws the cached error that applies to `endpoint`, if there is one. */
  throwIfCached(endpoint: Endpoint): void {
    if (this.#errors.size === 0) return;
    const error =
      this.#errors.get(getNegotiationKey(endpoint)) ?? this.#errors.get(getProxyLoginKey(endpoint));
    if (error) throw error;
  }

  recordFailure(endpoint: Endpoint, error: unknown): void {
    if (!(error instanceof ConnectError)) return;
    if (error.code === "no_common_algorithm") this.#errors.set(getNegotiationKey(endpoint), error);
    if (error.code === "proxy_failed" && isRefusedLogin(error.message))
      this.#errors.set(getProxyLoginKey(endpoint), error);
  }
}

/** Equal for the aliases of one machine that offer it the same algorithms. */
function getNegotiationKey({ jump, proxyCommand, hostPort, settings }: Endpoint): string {
  const lists = ["kexalgorithms", "hostkeyalgorithms", "ciphers", "macs"].map((name) =>
    settings.getString(name),
  );
  return JSON.stringify([jump?.hostPort, proxyCommand, hostPort, lists]);
}

/** Equal for the hosts whose `ssh -W` logs in to the same jump host in the same way. */
function getProxyLoginKey({ proxyCommand = "", config }: Endpoint): string {
  return `${config.local.digest} ${proxyCommand.replace(/\s-\w*W\s*\S+/, "")}`;
}
