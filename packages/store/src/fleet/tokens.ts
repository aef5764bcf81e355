import { createHash, createHmac, randomBytes } from "node:crypto";
import type { User } from "#core/model/user";
import { tryDecrypt } from "#core/secrets/seal";
import type { Backend } from "../backend/backend.ts";

/** A token's metadata. The token itself is not stored. */
export interface TokenInfo extends User {
  createdAt: string;
  createdBy: string;
  expiresAt?: string;
  /** The token represents a sign-in through OpenID Connect. */
  signIn?: true;
}

/** The name and the expiry are repeated in the clear, so that a record can be removed without its secret. */
interface StoredToken {
  v: number;
  name: string;
  expiresAt?: string;
  sealed: string;
}

const FORMAT = 1;

/**
 * Returns the value for the browser's cookie. Browsers send a cookie to every port of a host, so this is not the
 * token, and it grants only read access.
 */
export function deriveSessionKey(token: string): string {
  return createHmac("sha256", token).update("hostwave dashboard pass").digest("hex");
}

const getTokenId = (sessionKey: string): string => createHash("sha256").update(sessionKey).digest("hex");

/**
 * Users' tokens, by hash. Each record is encrypted with its hash as associated data, so creating one requires the
 * secret.
 */
export class TokenStore {
  readonly #backend: Backend;
  readonly #key: string;

  constructor(backend: Backend) {
    this.#backend = backend;
    this.#key = backend.keys.of("tokens");
  }

  /** Returns the new token. */
  async add(fields: Omit<TokenInfo, "createdAt" | "expiresAt">, seconds?: number): Promise<string> {
    const { connection, sealer } = this.#backend;
    const now = await this.#backend.now();
    await this.#removeWhere((stored) => hasExpired(stored, now));
    const token = `hw_${randomBytes(24).toString("hex")}`;
    const id = getTokenId(deriveSessionKey(token));
    const expiresAt = seconds === undefined ? undefined : new Date(now + seconds * 1000).toISOString();
    const info: TokenInfo = { ...fields, createdAt: new Date(now).toISOString(), expiresAt };
    const sealed = sealer.encryptJson(info, `token ${id}`);
    const stored: StoredToken = { v: FORMAT, name: fields.name, expiresAt, sealed };
    await connection.use((client) => client.hset(this.#key, id, JSON.stringify(stored)));
    await connection.waitForReplication();
    return token;
  }

  async find(sessionKey: string): Promise<TokenInfo | undefined> {
    const id = getTokenId(sessionKey);
    const [json, now] = await Promise.all([
      this.#backend.connection.use((client) => client.hget(this.#key, id)),
      this.#backend.now(),
    ]);
    return json ? this.#decryptToken(id, JSON.parse(json), now) : undefined;
  }

  /** Returns the valid tokens, sorted by name. */
  async list(): Promise<TokenInfo[]> {
    const [all, now] = await Promise.all([this.#readAll(), this.#backend.now()]);
    return all
      .flatMap(([id, stored]) => this.#decryptToken(id, stored, now) ?? [])
      .sort((a, b) => a.name.localeCompare(b.name));
  }

  /** Removes a user's token and sign-ins, and returns how many there were. */
  revoke(name: string): Promise<number> {
    return this.#removeWhere((stored) => stored.name === name);
  }

  /** Ends a sign-in. A token that was not created by a sign-in remains valid. */
  async signOut(sessionKey: string): Promise<void> {
    if (!(await this.find(sessionKey))?.signIn) return;
    await this.#backend.connection.use((client) => client.hdel(this.#key, getTokenId(sessionKey)));
  }

  #decryptToken(id: string, { v, sealed }: StoredToken, now: number): TokenInfo | undefined {
    if (v !== FORMAT) return undefined;
    const info = tryDecrypt(() => this.#backend.sealer.decryptJson<TokenInfo>(sealed, `token ${id}`));
    return info && !hasExpired(info, now) ? info : undefined;
  }

  async #readAll(): Promise<[string, StoredToken][]> {
    const all = await this.#backend.connection.use((client) => client.hgetall(this.#key));
    return Object.entries(all).map(([id, json]) => [id, JSON.parse(json)]);
  }

  async #removeWhere(predicate: (stored: StoredToken) => boolean): Promise<number> {
    const { connection } = this.#backend;
    const ids = (await this.#readAll()).filter(([, stored]) => predicate(stored)).map(([id]) => id);
    if (ids.length === 0) return 0;
    await connection.use((client) => client.hdel(this.#key, ...ids));
    await connection.waitForReplication();
    return ids.length;
  }
}

function hasExpired({ expiresAt }: { expiresAt?: string }, now: number): boolean {
  return expiresAt !== undefined && Date.parse(expiresAt) <= now;
}
