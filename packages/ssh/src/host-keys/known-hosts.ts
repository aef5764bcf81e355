import { createHmac } from "node:crypto";
import { compilePatternList, isLiteral, type Matcher } from "../config/patterns.ts";
import { createCachedFileReader } from "../file-cache.ts";
import { decodeKeyText, getKeyType, type PublicKey } from "./public-key.ts";

export interface KnownHostsEntry {
  readonly key: PublicKey;
  readonly location: string;
}

interface PatternEntry extends KnownHostsEntry {
  readonly matches: Matcher;
}

interface HashedEntry extends KnownHostsEntry {
  readonly salt: Buffer;
  readonly hash: string;
}

let revisions = 0;

/** One known_hosts file, indexed so that finding a host's key does not mean hashing its name for every line. */
export class KnownHosts {
  /** Unchanged while keys are only appended, so that every previously trusted key is still trusted. */
  readonly revision: number;
  readonly #byName = new Map<string, KnownHostsEntry[]>();
  readonly #patterns: PatternEntry[] = [];
  readonly #hashedByKey = new Map<PublicKey, Set<HashedEntry>>();
  readonly #hashedTypes = new Set<string>();
  readonly #revoked: PatternEntry[] = [];
  readonly #authorities: PatternEntry[] = [];
  #content: Buffer = Buffer.alloc(0);
  #lineCount = 0;

  private constructor(revision: number) {
    this.revision = revision;
  }

  static parse(content: Buffer, path: string, previous?: KnownHosts): KnownHosts {
    let file = previous ?? new KnownHosts(0);
    const previousContent = file.#content;
    const isAppendOnly =
      (previousContent.length === 0 || previousContent.at(-1) === 0x0a) &&
      content.subarray(0, previousContent.length).equals(previousContent) &&
      !content.includes("@revoked", previousContent.length);
    if (!isAppendOnly) file = new KnownHosts(++revisions);
    const lines = decodeKeyText(content.subarray(file.#content.length)).split("\n");
    for (const [index, line] of lines.entries())
      file.#addLine(line, `${path}:${file.#lineCount + index + 1}`);
    file.#lineCount += lines.length - 1;
    file.#content = content;
    return file;
  }

  isTrusted(name: string, key: PublicKey): boolean {
    return (
      this.#findUnhashedEntries(name).some((entry) => entry.key === key) || this.#indexHashedEntry(name, key)
    );
  }

  /** Hashes `name` once per hashed line, so call `isTrusted` first. */
  findEntries(name: string): KnownHostsEntry[] {
    for (const key of this.#hashedByKey.keys()) this.#indexHashedEntry(name, key);
    return this.#findUnhashedEntries(name);
  }

  /** Returns the key types that the file may have for `name`, without hashing it. */
  getLikelyKeyTypes(name: string): string[] {
    const types = this.#findUnhashedEntries(name).map(({ key }) => getKeyType(key));
    return types.length > 0 ? types : [...this.#hashedTypes];
  }

  findRevocation(name: string, key: PublicKey): KnownHostsEntry | undefined {
    return this.#revoked.find((entry) => entry.key === key && entry.matches(name));
  }

  hasCertificateAuthority(name: string): boolean {
    return this.#authorities.some((entry) => entry.matches(name));
  }

  #findUnhashedEntries(name: string): KnownHostsEntry[] {
    return [...(this.#byName.get(name) ?? []), ...this.#patterns.filter((entry) => entry.matches(name))];
  }

  /**
   * A hashed line matches one name. After a match, the entry is indexed by that name and is not hashed again.
   */
  #indexHashedEntry(name: string, key: PublicKey): boolean {
    const candidates = this.#hashedByKey.get(key);
    for (const entry of candidates ?? []) {
      if (hashHostName(name, entry.salt) !== entry.hash) continue;
      candidates?.delete(entry);
      this.#indexEntry(name, entry);
      return true;
    }
    return false;
  }

  #indexEntry(name: string, entry: KnownHostsEntry): void {
    this.#byName.getOrInsert(name, []).push(entry);
  }

  /** Skips a malformed line, as `ssh` does. */
  #addLine(line: string, location: string): void {
    const [, marker, hosts, type, body] =
      /^\s*(?:(@\S+)\s+)?([^\s#@]\S*)\s+(\S+)\s+(AAAA\S+)/.exec(line) ?? [];
    if (hosts === undefined) return;
    const key: PublicKey = `${type} ${body}`;
    const [, encodedSalt, hash] = /^\|1\|([^|]+)\|([^|]+)$/.exec(hosts) ?? [];
    const salt = Buffer.from(encodedSalt ?? "", "base64");
    const names = hosts.toLowerCase().split(",");
    const matches: Matcher = hash ? (name) => hashHostName(name, salt) === hash : compilePatternList(names);
    if (marker === "@revoked") this.#revoked.push({ key, location, matches });
    else if (marker === "@cert-authority") this.#authorities.push({ key, location, matches });
    else if (marker) return;
    else if (hash) {
      this.#hashedByKey.getOrInsert(key, new Set()).add({ key, location, salt, hash });
      this.#hashedTypes.add(getKeyType(key));
    } else if (names.every(isLiteral)) for (const name of names) this.#indexEntry(name, { key, location });
    else this.#patterns.push({ key, location, matches });
  }
}

export const readKnownHosts = createCachedFileReader(KnownHosts.parse);

function hashHostName(name: string, salt: Buffer): string {
  return createHmac("sha1", salt).update(name).digest("base64");
}
