import type { Origin } from "#core/model/target";
import { resolveSettings } from "#core/settings";
import { LocalStack } from "../local/client.ts";
import { captureOrigin } from "../local/environment.ts";
import { getRedisUrl } from "../local/redis-server.ts";
import { readSecret } from "../local/secret.ts";
import type { ConnectOptions } from "./options.ts";

/** A Redis that is ready to be opened, in the form that `openFleet` and `openStore` take. */
export interface ResolvedConnection {
  redis: string;
  prefix: string;
  secrets: string[];
  /** Whether this is the local stack. `origin` and `ensureLocalStack` are set only then. */
  isLocalStack: boolean;
  origin?: Origin;
  ensureLocalStack?: () => Promise<void>;
  /** The local stack stays up until this is called or the process exits. */
  release(): void;
}

/**
 * Finds the Redis that options and the environment name, or else brings up the local stack. With
 * `beforeWorker`, the stack's worker may still be starting, and `ensureLocalStack` waits for it.
 */
export async function resolveConnection(
  options: ConnectOptions,
  { beforeWorker = false } = {},
): Promise<ResolvedConnection> {
  const { env } = process;
  const { redis, prefix, isSecretUnset, ...settings } = resolveSettings(options, env);
  if (redis !== undefined) {
    const secrets = isSecretUnset
      ? await (await import("./default-secret.ts")).resolveDefaultSecrets(redis, prefix)
      : settings.secrets;
    return { redis, prefix, secrets, isLocalStack: false, release() {} };
  }

  const stack = new LocalStack(prefix, env);
  const release = await stack.acquire({ beforeWorker });
  return {
    redis: getRedisUrl(stack.directory),
    prefix,
    secrets: [readSecret(stack.directory)],
    isLocalStack: true,
    origin: captureOrigin(process.cwd(), env),
    // A command that has waited through an upgrade must not bring the old worker back.
    ensureLocalStack: async () => (await stack.acquire({ anyBuild: true }))(),
    release,
  };
}
