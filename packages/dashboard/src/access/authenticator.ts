import { createHash, timingSafeEqual } from "node:crypto";
import type { FastifyRequest } from "fastify";
import { SHARED_TOKEN_USER, type User } from "#core/model/user";
import { deriveSessionKey, type TokenStore } from "#store/fleet/tokens";
import type { CheckRedis } from "../operations/health.ts";
import type { Tokens } from "./token-source.ts";

/** Resolves a token or a session cookie to its user. */
export class Authenticator {
  readonly #shared: Tokens;
  readonly #store: TokenStore;
  readonly #checkRedis: CheckRedis;

  constructor({ operator, reader }: Tokens, store: TokenStore, checkRedis: CheckRedis) {
    this.#shared = { operator: deriveSessionKey(operator), reader: deriveSessionKey(reader) };
    this.#store = store;
    this.#checkRedis = checkRedis;
  }

  async find(sessionKey: string, { ip }: Pick<FastifyRequest, "ip">): Promise<User | undefined> {
    const name = SHARED_TOKEN_USER + ip.replace(/^::ffff:/, "");
    if (isEqualInConstantTime(this.#shared.operator, sessionKey)) return { name, role: "admin", groups: [] };
    if (isEqualInConstantTime(this.#shared.reader, sessionKey)) return { name, role: "viewer", groups: [] };
    await this.#checkRedis();
    const token = await this.#store.find(sessionKey);
    return token && { name: token.name, role: token.role, groups: token.groups };
  }

  /** Creates and returns a session token for `person`. */
  async signIn(person: User, issuer: string, seconds: number): Promise<string> {
    await this.#checkRedis();
    return this.#store.add({ ...person, createdBy: issuer, signIn: true }, seconds);
  }

  async signOut(sessionKey: string): Promise<void> {
    await this.#checkRedis();
    await this.#store.signOut(sessionKey);
  }
}

function isEqualInConstantTime(a: string, b: string): boolean {
  const digest = (text: string): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(a), digest(b));
}
