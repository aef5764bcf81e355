import { UsageError } from "./errors.ts";

const MIN_SECRET_LENGTH = 16;
/** The value of `HOSTWAVE_SECRET` that turns sealing off. */
const SECRET_NONE = "none";

export interface Settings {
  /** Undefined means the local stack. */
  redis: string | undefined;
  prefix: string;
  /** The first secret encrypts, and any of them can decrypt. */
  secrets: string[];
  /** Neither a secret nor `none` was given. */
  isSecretUnset: boolean;
}

export function resolveSettings(
  provided: { redis?: string; prefix?: string; secret?: string | string[] },
  env: NodeJS.ProcessEnv = process.env,
): Settings {
  if (provided.redis === "") {
    throw new UsageError("the Redis URL is empty. Give one, or leave it out to use the local stack.");
  }
  const prefix = provided.prefix || env.HOSTWAVE_PREFIX || "hostwave";
  if (!/^[\w.:-]{1,64}$/.test(prefix)) {
    throw new UsageError(
      "HOSTWAVE_PREFIX must be at most 64 letters, digits, dots, colons, dashes or underscores.",
    );
  }
  const listed = [provided.secret ?? env.HOSTWAVE_SECRET ?? []].flat().flatMap(parseSecretList);
  if (listed.includes(SECRET_NONE) && listed.length > 1)
    throw new UsageError('HOSTWAVE_SECRET must be either "none" or a list of secrets, and has both.');
  return {
    redis: provided.redis ?? (env.HOSTWAVE_REDIS_URL || undefined),
    prefix,
    secrets: listed.includes(SECRET_NONE) ? [] : listed,
    isSecretUnset: listed.length === 0,
  };
}

export function parseSecretList(text: string): string[] {
  return text
    .split(",")
    .map((secret) => secret.trim())
    .filter(Boolean);
}

/** Anyone who can read Redis can brute-force a short secret offline. */
export function isWeakSecret(secret: string): boolean {
  return secret.length < MIN_SECRET_LENGTH;
}
