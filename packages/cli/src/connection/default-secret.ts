// The secret of a named Redis when HOSTWAVE_SECRET is not set. Nothing in Redis can turn it off.
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import envPaths from "env-paths";
import { getErrorMessage, HostwaveError } from "#core/errors";
import { Sealer } from "#core/secrets/seal";
import { parseSecretList } from "#core/settings";
import { findSecretsInUse, registerGeneratedSecret } from "#store/fleet/secret-usage";
import { openStore } from "#store/store";
import { ensureSecretFile } from "../local/secret.ts";

/** Returns the secrets in the user's file for `prefix`, which is generated if the fleet has no secret in use. */
export async function resolveDefaultSecrets(redis: string, prefix: string): Promise<string[]> {
  const path = join(envPaths("hostwave", { suffix: "" }).config, `secret-${encodeURIComponent(prefix)}`);
  const store = await openStore({ redis, prefix, secrets: [] });
  try {
    const inUse = await findSecretsInUse(store);
    const secrets = inUse.length === 0 || existsSync(path) ? loadSecretFile(path) : [];
    const { fingerprints } = new Sealer(secrets);
    if (inUse.length === 0) inUse.push(await registerGeneratedSecret(store, fingerprints[0] as string));
    if (inUse.some((fingerprint) => fingerprints.includes(fingerprint))) return secrets;
  } finally {
    await store.close();
  }
  throw new HostwaveError(
    "secret_mismatch",
    `the fleet with the prefix "${prefix}" uses a secret that is not in ${path}. Copy that file from a machine of the fleet, with mode 0600, or set HOSTWAVE_SECRET to the workers' secret.`,
  );
}

function loadSecretFile(path: string): string[] {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    ensureSecretFile(path);
    const secrets = parseSecretList(readFileSync(path, "utf8"));
    if (secrets.length === 0) throw new Error("it is empty");
    return secrets;
  } catch (cause) {
    throw new HostwaveError(
      "secret_needed",
      `cannot use ${path} for the fleet's secret (${getErrorMessage(cause)}). Set HOSTWAVE_SECRET; "openssl rand -hex 32" makes a new one.`,
      { cause },
    );
  }
}
