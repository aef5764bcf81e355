import { getErrorMessage, HostwaveError } from "#core/errors";

/** A Redis failure. It implies nothing about any host, and never becomes a host's result. */
export class StoreError extends HostwaveError {}

const KNOWN_ERRORS: [pattern: RegExp, code: string, advice: string][] = [
  [
    /WRONGPASS|NOAUTH|invalid password|AUTH <password> called/,
    "redis_auth",
    "refused the password. Check the user and password in the Redis URL.",
  ],
  [
    /NOPERM|ACL failure|can't (run|access)/,
    "redis_auth",
    "does not allow this user a command or key. See the ACL rule in docs/guides/security.md.",
  ],
  [/\bOOM\b/, "redis_full", "is out of memory. Raise its maxmemory, or lower --keep."],
  [/MISCONF/, "redis_full", "cannot write to its disk. Free some space there."],
  [
    /READONLY|MASTERDOWN/,
    "redis_unavailable",
    "is a read-only replica. Name the primary, or use a redis+sentinel:// URL.",
  ],
  [/\bLOADING\b/, "redis_unavailable", "is still loading its data. Try again soon."],
  [
    /NOREPLICAS/,
    "redis_unavailable",
    "takes no writes until it has its min-replicas-to-write. Check the replicas.",
  ],
  [/max number of clients/, "redis_unavailable", "has too many clients. Raise its maxclients."],
  [
    /protected mode/,
    "redis_auth",
    "is in protected mode. Give it a password, and put that in the Redis URL.",
  ],
  [
    /undeclared key|non local key|same slot|\b(CROSSSLOT|MOVED|CLUSTERDOWN)\b/,
    "redis_unsupported",
    "spreads its keys over shards, or requires scripts to declare them. hostwave needs a single unsharded primary: see docs/guides/deploying.md.",
  ],
  [
    /does not match certificate/,
    "redis_unavailable",
    "has a certificate for another name. Use that name, or give it with ?servername=NAME in the Redis URL.",
  ],
  [
    /alert (certificate required|bad certificate|unknown ca)/i,
    "redis_unavailable",
    "requires a client certificate that it trusts. Give one with ?cert=FILE&key=FILE in the Redis URL.",
  ],
  [/certificate has expired/, "redis_unavailable", "has a TLS certificate that has expired. Renew it."],
  [/wrong version number/, "redis_unavailable", "does not use TLS. Use redis:// instead of rediss://."],
  [
    /certificate|ERR_TLS|ERR_SSL/i,
    "redis_unavailable",
    "failed the TLS check. Name its CA with ?ca=FILE in the Redis URL.",
  ],
];

export function toStoreError(label: string, error: unknown): HostwaveError {
  if (error instanceof HostwaveError) return error;
  const message = getErrorMessage(error) || String((error as { code?: string }).code);
  const known = KNOWN_ERRORS.find(([pattern]) => pattern.test(message));
  if (known) return new StoreError(known[1], `Redis at ${label} ${known[2]}`);
  if (/^(ERR|WRONGTYPE)\b/.test(message))
    return new StoreError("redis_error", `Redis at ${label} returned an error: ${message}`);
  const reason = /max retries|Connection is closed/.test(message) ? "the connection was lost" : message;
  const tls = /ECONNRESET|EPIPE|not answer|ETIMEDOUT/.test(message) ? " Only rediss:// uses TLS." : "";
  return new StoreError(
    "redis_unavailable",
    `cannot reach Redis at ${label} (${reason}). Check that it is running, and HOSTWAVE_REDIS_URL or --redis.${tls}`,
  );
}

export function createRunNotFoundError(reference: string): HostwaveError {
  return new HostwaveError(
    "run_not_found",
    `there is no run ${JSON.stringify(reference)}. "hostwave runs" lists those that are kept.`,
  );
}
