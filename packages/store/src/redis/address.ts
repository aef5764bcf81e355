import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import type { ConnectionOptions } from "node:tls";
import type { RedisOptions } from "ioredis";
import { getErrorMessage, UsageError } from "#core/errors";

export interface RedisAddress {
  options: RedisOptions;
  /** The address without its password, for messages. */
  label: string;
}

const URL_FORMS =
  "redis://[user:password@]host[:port][/db], rediss://..., redis+unix:///path or redis+sentinel://host:port,host:port/name";
const URL_PARTS = /^(rediss?)(?:\+(unix|sentinel))?:\/\/(?:([^/?]*)@)?([^/?]*)([^?]*)(?:\?(.*))?$/s;
const PARAMETERS = ["db", "ca", "cert", "key", "servername", "sentinelUsername", "sentinelPassword"];

/** The URL is never quoted, because it may hold a password. */
function rejectUrl(reason: string): never {
  throw new UsageError(`the Redis URL ${reason}. It should look like ${URL_FORMS}.`);
}

export function parseRedisUrl(url: string): RedisAddress {
  const [, scheme, kind, login = "", authority = "", path = "", query = ""] =
    URL_PARTS.exec(
      url
        .trim()
        .replace(/^unix:/, "redis+unix:")
        .replace(/^valkey/, "redis"),
    ) ?? rejectUrl("has no scheme that hostwave knows");
  const parameters = new URLSearchParams(query);
  if ([...parameters.keys()].some((name) => !PARAMETERS.includes(name))) {
    rejectUrl(`takes only the parameters ${PARAMETERS.join(", ")}`);
  }
  const tls = scheme === "rediss" ? readTlsOptions(parameters) : undefined;
  const common = { ...parseCredentials(login), tls };
  const db = parameters.get("db") ?? undefined;

  if (kind === "unix") {
    if (authority || !path) rejectUrl("needs an absolute path for a Unix socket");
    return {
      options: { ...common, path: decodeComponent(path), db: parseDatabase(db) },
      label: decodeComponent(path),
    };
  }
  const [, first, second] = path.split("/");
  if (kind === "sentinel") {
    const options: RedisOptions = {
      ...common,
      sentinels: authority.split(",").map((entry) => parseEndpoint(entry, 26379)),
      name: decodeComponent(first || rejectUrl("needs the name of the primary that Sentinel watches")),
      db: parseDatabase(second || db),
      sentinelUsername: parameters.get("sentinelUsername") ?? undefined,
      sentinelPassword: parameters.get("sentinelPassword") ?? undefined,
      sentinelTLS: tls,
      enableTLSForSentinelMode: tls !== undefined,
      failoverDetector: true,
    };
    return { options, label: `${authority}/${first} (Sentinel)` };
  }
  const { host, port } = parseEndpoint(authority, 6379);
  // Node sends SNI only if `servername` is set, and hosted services select the database by it.
  if (tls && !isIP(host)) tls.servername ??= host;
  return { options: { ...common, host, port, db: parseDatabase(first || db) }, label: `${host}:${port}` };
}

function parseCredentials(login: string): Pick<RedisOptions, "username" | "password"> {
  const [username = "", ...password] = login.split(":");
  return {
    username: decodeComponent(username) || undefined,
    password: decodeComponent(password.join(":")) || undefined,
  };
}

function parseEndpoint(text: string, defaultPort: number): { host: string; port: number } {
  const [, bracketed, unbracketed, port] =
    /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i.exec(text) ??
    rejectUrl("has a bad host or port (in a password, write / ? and # as %2F %3F and %23)");
  if (Number(port) > 65535) rejectUrl("has a port over 65535");
  return { host: bracketed ?? unbracketed ?? "", port: port ? Number(port) : defaultPort };
}

function parseDatabase(text: string | undefined): number {
  return !text || /^\d+$/.test(text) ? Number(text ?? 0) : rejectUrl("has a database that is not a number");
}

function decodeComponent(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return rejectUrl("has a % that is not an escape (write it as %25)");
  }
}

function readTlsOptions(parameters: URLSearchParams): ConnectionOptions {
  const read = (name: string): Buffer | undefined => {
    const file = parameters.get(name);
    try {
      return file === null ? undefined : readFileSync(file);
    } catch (error) {
      throw new UsageError(`cannot read the "${name}" file of the Redis URL: ${getErrorMessage(error)}`);
    }
  };
  return {
    ca: read("ca"),
    cert: read("cert"),
    key: read("key"),
    servername: parameters.get("servername") ?? undefined,
  };
}
