import type { ParsedKey } from "ssh2";
import { createAgentUnresponsiveError, createKeyFileError } from "../connect-errors.ts";
import { isExistingPath } from "../file-cache.ts";
import type { PublicKey } from "../host-keys/public-key.ts";
import type { ConnectError } from "../transport.ts";
import { listAgentKeys } from "./agent.ts";
import { getOpensshOnlyFeature, type KeyFile, readKeyFile } from "./key-file.ts";

export interface KeySettings {
  /** `named` is the run's or the worker's key file, which must exist. `default` is one of `~/.ssh/id_*`. */
  readonly files: readonly { path: string; kind: "named" | "configured" | "default" }[];
  readonly passphrase: string | undefined;
  readonly agent: string | undefined;
  readonly identitiesOnly: boolean;
}

export type Identity =
  { kind: "file"; path: string; key: ParsedKey } | { kind: "agent"; socket: string; key: PublicKey };

export interface Identities {
  /** In the order in which to offer them. */
  readonly usable: Identity[];
  /** Errors for the configured keys that cannot be offered. */
  readonly errors: ConnectError[];
  /** The available credential types that only OpenSSH can use. */
  readonly opensshOnly: string[];
  /** The content hashes of the key files. */
  readonly digests: string[];
}

/**
 * sshd disconnects after a few rejected keys, so the most likely come first: the configured keys, the default
 * keys in ~/.ssh that are also in the agent, the agent's other keys, and the remaining default keys.
 */
export async function gatherIdentities({
  files,
  passphrase,
  agent,
  identitiesOnly,
}: KeySettings): Promise<Identities> {
  const listed = agent === undefined ? [] : await listAgentKeys(agent);
  const remainingAgentKeys = new Set(listed);
  const found: Identities = { usable: [], errors: [], opensshOnly: [], digests: [] };
  const defaults: Identity[] = [];
  if (agent && !listed) found.errors.push(createAgentUnresponsiveError(agent));

  for (const { path, kind } of files) {
    if (kind === "named" && !isExistingPath(path)) throw createKeyFileError(path, "missing");
    // A default key may exist only in the agent, with just its `.pub` file on disk.
    if (kind === "default" && !isExistingPath(path) && !isExistingPath(`${path}.pub`)) continue;
    const file = kind === "named" ? readKeyFile(path) : tryReadKeyFile(path);
    const publicKey = file?.publicKey ?? tryReadKeyFile(`${path}.pub`)?.publicKey;
    const opened = file?.open(passphrase);
    const isInAgent = publicKey !== undefined && remainingAgentKeys.delete(publicKey);
    const list = kind === "default" && !isInAgent ? defaults : found.usable;
    if (file) found.digests.push(file.digest);
    if (isExistingPath(`${path}-cert.pub`)) found.opensshOnly.push("certificates");

    if (opened?.kind === "ready") list.push({ kind: "file", path, key: opened.key });
    else if (opened?.kind === "openssh-only") found.opensshOnly.push(opened.feature);
    else if (isInAgent && agent) list.push({ kind: "agent", socket: agent, key: publicKey });
    else if (file || kind !== "default")
      found.errors.push(createKeyFileError(path, opened?.reason ?? "missing"));
  }

  for (const key of remainingAgentKeys) {
    const feature = getOpensshOnlyFeature(key);
    // Even under IdentitiesOnly, ssh uses a certificate in the agent that belongs to a listed key.
    if (feature && (!identitiesOnly || feature === "certificates")) found.opensshOnly.push(feature);
    else if (agent && !identitiesOnly) found.usable.push({ kind: "agent", socket: agent, key });
  }
  found.usable.push(...defaults);
  return found;
}

function tryReadKeyFile(path: string): KeyFile | undefined {
  try {
    return isExistingPath(path) ? readKeyFile(path) : undefined;
  } catch {
    return undefined;
  }
}
