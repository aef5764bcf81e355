export interface ConnectOptions {
  /** A Redis URL; `HOSTWAVE_REDIS_URL` by default. With neither, the local stack is used. */
  redis?: string;
  /** The key prefix that separates fleets on one Redis. Defaults to `HOSTWAVE_PREFIX`. */
  prefix?: string;
  /**
   * Defaults to `HOSTWAVE_SECRET`. The first of a list encrypts, and all of them decrypt. `"none"` disables
   * encryption. If neither is set, the secret is in a file that is generated in the user's config directory. The
   * local stack always uses its own secret.
   */
  secret?: string | string[];
}
