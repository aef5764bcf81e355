import { appendFile, mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import type { HostKeyChecking } from "#core/model/target";
import {
  createHostKeyChangedError,
  createHostKeyRevokedError,
  createHostKeyUnknownError,
} from "../connect-errors.ts";
import type { ConnectError, WorkerCoordinator } from "../transport.ts";
import { type KnownHosts, readKnownHosts } from "./known-hosts.ts";
import { describeKey, getKeyType, type PublicKey } from "./public-key.ts";

export interface HostKeyPolicy {
  readonly checking: HostKeyChecking;
  /** The host as known_hosts names it: `host`, `[host]:port`, or its HostKeyAlias. */
  readonly name: string;
  /** The name without its port, under which `ssh` also accepts a host that is not otherwise known. */
  readonly bareName: string;
  readonly userFiles: readonly string[];
  readonly globalFiles: readonly string[];
  /**
   * The file to which new keys are appended. Undefined if the run controls the path and `allowLocal` is off.
   */
  readonly writableFile: string | undefined;
}

export type HostKeyCheckResult =
  | { kind: "trusted" }
  /** The host has no known key. This one is accepted unless another worker has pinned a different key. */
  | { kind: "new" }
  /** `knownTypes` are the other key types recorded for the host, which a second handshake can request. */
  | { kind: "refused"; error: ConnectError; knownTypes: string[] };

export function readKnownHostsFiles({ userFiles, globalFiles }: HostKeyPolicy): KnownHosts[] {
  return [...userFiles, ...globalFiles].map(readKnownHosts);
}

export function verifyHostKey(key: PublicKey, policy: HostKeyPolicy): HostKeyCheckResult {
  const { name, bareName, checking } = policy;
  const files = readKnownHostsFiles(policy);
  for (const file of files) {
    const revocation = file.findRevocation(name, key) ?? file.findRevocation(bareName, key);
    if (revocation) return rejectKey(createHostKeyRevokedError(name, describeKey(key), revocation.location));
  }
  if (checking === "off" || files.some((file) => file.isTrusted(name, key))) return { kind: "trusted" };
  const others = files.flatMap((file) => file.findEntries(name));
  const other = others.find((entry) => getKeyType(entry.key) === getKeyType(key)) ?? others[0];
  if (other) {
    return rejectChangedKey(
      key,
      others.map((entry) => entry.key),
      name,
      `in ${other.location}`,
    );
  }
  if (bareName !== name && files.some((file) => file.isTrusted(bareName, key))) return { kind: "trusted" };
  if (checking === "accept-new") return { kind: "new" };
  return rejectKey(createHostKeyUnknownError(name, describeKey(key), policy.userFiles));
}

/** The first worker that connects to a host pins its key for all workers. */
export async function pinHostKey(
  key: PublicKey,
  policy: HostKeyPolicy,
  peers: WorkerCoordinator,
): Promise<HostKeyCheckResult> {
  const pinned = await peers.pinHostKey(policy.name, key);
  if (pinned !== key) return rejectChangedKey(key, [pinned], policy.name, "that accept-new pinned");
  // The pin in Redis is authoritative, so a write error, as in a read-only home directory, is ignored.
  if (policy.writableFile) await appendLine(policy.writableFile, `${policy.name} ${key}\n`).catch(() => {});
  return { kind: "trusted" };
}

function rejectChangedKey(key: PublicKey, known: string[], name: string, source: string): HostKeyCheckResult {
  const types = known.map(getKeyType);
  return rejectKey(
    createHostKeyChangedError(name, describeKey(key), source),
    types.includes(getKeyType(key)) ? [] : types,
  );
}

function rejectKey(error: ConnectError, knownTypes: string[] = []): HostKeyCheckResult {
  return { kind: "refused", error, knownTypes };
}

async function appendLine(path: string, line: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const file = await open(path, "a+", 0o600);
  try {
    const { size } = await file.stat();
    const last = size === 0 ? "\n" : (await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer.toString();
    await appendFile(file, last === "\n" ? line : `\n${line}`);
  } finally {
    await file.close();
  }
}
