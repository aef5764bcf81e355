import { createHmac, randomBytes } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { getErrorMessage, UsageError } from "#core/errors";

/** The server's two shared tokens, which belong to no user. The `operator` token has the admin role. */
export type SharedToken = "operator" | "reader";
export type Tokens = Record<SharedToken, string>;

export const TOKEN_VARIABLES: Record<SharedToken, string> = {
  operator: "HOSTWAVE_TOKEN",
  reader: "HOSTWAVE_READ_TOKEN",
};

const TOKEN = /^[!-~]{16,}$/;
const SEED = /^1:[\da-f]{64}\n$/;

interface TokenSource {
  env: NodeJS.ProcessEnv;
  /** Where the seed of generated tokens is kept, so that open pages outlive a restart. */
  seedFile: string;
  /** Identifies the fleet, so that one fleet's token is not valid for another. */
  fleet: string;
  onWarning(message: string): void;
}

/** Returns the tokens from the environment, and generates those that are not set. */
export function resolveTokens(source: TokenSource): Tokens {
  let seed: string | undefined;
  function resolveToken(role: SharedToken): string {
    const configured = source.env[TOKEN_VARIABLES[role]];
    if (configured && TOKEN.test(configured)) return configured;
    if (configured) {
      const message = `${TOKEN_VARIABLES[role]} must have 16 or more ASCII characters, and no space.`;
      throw new UsageError(`${message} Make one with \`openssl rand -hex 32\`.`);
    }
    seed ??= loadOrCreateSeed(source);
    return createHmac("sha256", seed).update(`${role} ${source.fleet}`).digest("hex").slice(0, 40);
  }
  const tokens = { operator: resolveToken("operator"), reader: resolveToken("reader") };
  if (tokens.operator !== tokens.reader) return tokens;
  throw new UsageError(
    "HOSTWAVE_READ_TOKEN equals HOSTWAVE_TOKEN, so it would grant write access. Use a different value.",
  );
}

function loadOrCreateSeed({ seedFile, onWarning }: TokenSource): string {
  const fresh = `1:${randomBytes(32).toString("hex")}\n`;
  try {
    mkdirSync(dirname(seedFile), { recursive: true, mode: 0o700 });
    try {
      writeFileSync(seedFile, fresh, { flag: "wx", mode: 0o600 });
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
    }
    const stored = readFileSync(seedFile, "utf8");
    if (!SEED.test(stored)) throw new Error("it is damaged; delete it");
    return stored;
  } catch (error) {
    onWarning(`The printed tokens last only until this server stops. ${seedFile}: ${getErrorMessage(error)}`);
    return fresh;
  }
}
