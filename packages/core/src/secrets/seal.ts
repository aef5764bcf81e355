import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  hkdfSync,
  type KeyObject,
  randomBytes,
} from "node:crypto";
import { HostwaveError } from "../errors.ts";

// To seal a value is to encrypt and authenticate it with AES-256-GCM.
// A sealed value is: format (1 byte), key id (4), nonce (12), ciphertext, tag (16).
const CLEAR = 0;
const AES_256_GCM = 1;
const ID_END = 5;
const NONCE_BYTES = 12;
const NONCE_END = ID_END + NONCE_BYTES;
const TAG_BYTES = 16;

/** The prefix of a JSON value that is stored unencrypted. It is not a base64 character. */
const CLEAR_TEXT = "!";

interface Key {
  id: Buffer;
  key: KeyObject;
  hashKey: Buffer;
}

function deriveKey(secret: string): Key {
  const bytes = Buffer.from(hkdfSync("sha256", secret, "hostwave", "seal 1", 36));
  const hashKey = Buffer.from(hkdfSync("sha256", secret, "hostwave", "hash 1", 32));
  return { key: createSecretKey(bytes.subarray(0, 32)), id: bytes.subarray(32), hashKey };
}

let noncePool = Buffer.alloc(0);

/** Random bytes are fetched in bulk, because a call for each nonce would cost more than the encryption. */
function generateNonce(): Buffer {
  if (noncePool.length === 0) noncePool = randomBytes(256 * NONCE_BYTES);
  const nonce = noncePool.subarray(0, NONCE_BYTES);
  noncePool = noncePool.subarray(NONCE_BYTES);
  return nonce;
}

/**
 * Authenticated encryption for any data that can become a command. `context` is the associated data, such as
 * the run and host, so a value that is copied to another key fails to decrypt.
 */
export class Sealer {
  readonly #keys: Key[];
  readonly #opensUnsealed: boolean;

  /** Anyone who writes to Redis can forge what `opensUnsealed` accepts, so such values are only for display. */
  constructor(secrets: readonly string[], { opensUnsealed = false } = {}) {
    this.#opensUnsealed = opensUnsealed;
    this.#keys = secrets.map(deriveKey);
  }

  /** Identifies each secret without revealing it. The first is the secret that encrypts. */
  get fingerprints(): string[] {
    return this.#keys.map(({ id }) => id.toString("hex"));
  }

  get hasSecret(): boolean {
    return this.#keys.length > 0;
  }

  /** Returns an HMAC of `text`, so that a guess of `text` cannot be verified without the first secret. */
  computeKeyedHash(text: string): string {
    return createHmac("sha256", this.#keys[0]?.hashKey ?? "")
      .update(text)
      .digest("base64url");
  }

  encrypt(bytes: Uint8Array, context: string): Buffer {
    const [first] = this.#keys;
    if (!first) return Buffer.concat([Buffer.of(CLEAR), bytes]);
    const nonce = generateNonce();
    const cipher = createCipheriv("aes-256-gcm", first.key, nonce).setAAD(Buffer.from(context));
    const header = [Buffer.of(AES_256_GCM), first.id, nonce];
    return Buffer.concat([...header, cipher.update(bytes), cipher.final(), cipher.getAuthTag()]);
  }

  decrypt(sealed: Buffer, context: string): Buffer {
    if (sealed[0] === CLEAR) return this.#acceptUnsealed(sealed.subarray(1));
    if (sealed[0] !== AES_256_GCM) throw createTamperedError();
    const found = this.#keys.find(({ id }) => id.equals(sealed.subarray(1, ID_END)));
    if (!found) {
      throw new HostwaveError(
        "secret_mismatch",
        `the run is encrypted with a secret that is not in this HOSTWAVE_SECRET. Give controllers and workers the same one; "hostwave doctor" compares them.`,
      );
    }
    try {
      const decipher = createDecipheriv("aes-256-gcm", found.key, sealed.subarray(ID_END, NONCE_END), {
        authTagLength: TAG_BYTES,
      });
      decipher.setAAD(Buffer.from(context)).setAuthTag(sealed.subarray(-TAG_BYTES));
      return Buffer.concat([decipher.update(sealed.subarray(NONCE_END, -TAG_BYTES)), decipher.final()]);
    } catch {
      throw createTamperedError();
    }
  }

  encryptJson(value: unknown, context: string): string {
    const json = JSON.stringify(value);
    return this.hasSecret ? this.encrypt(Buffer.from(json), context).toString("base64") : CLEAR_TEXT + json;
  }

  decryptJson<Value>(sealed: string, context: string): Value {
    if (sealed.startsWith(CLEAR_TEXT))
      return JSON.parse(this.#acceptUnsealed(sealed.slice(CLEAR_TEXT.length)));
    return JSON.parse(this.decrypt(Buffer.from(sealed, "base64"), context).toString());
  }

  #acceptUnsealed<Value>(value: Value): Value {
    if (!this.hasSecret || this.#opensUnsealed) return value;
    throw new HostwaveError(
      "not_sealed",
      "the run is not encrypted, and this process has a secret. Start runs with the fleet's secret, or use HOSTWAVE_SECRET=none for one that was stored without it.",
    );
  }
}

/** The fingerprint of a value that is stored without a secret. */
export const NO_SECRET = "";

/** The number of leading characters of a sealed JSON value that `readFingerprint` needs. */
export const HEADER_LENGTH = 8;

export function readFingerprint(sealedJson: string): string {
  if (sealedJson.startsWith(CLEAR_TEXT)) return NO_SECRET;
  return Buffer.from(sealedJson.slice(0, HEADER_LENGTH), "base64").toString("hex", 1, ID_END);
}

/** Whether the secrets with `fingerprints` can decrypt a value whose fingerprint is `sealedWith`. */
export function hasMatchingSecret(fingerprints: readonly string[], sealedWith = NO_SECRET): boolean {
  return sealedWith === NO_SECRET ? fingerprints.length === 0 : fingerprints.includes(sealedWith);
}

function createTamperedError(): HostwaveError {
  return new HostwaveError(
    "seal_broken",
    "the run's data was changed in Redis after it was encrypted, and is refused.",
  );
}

/**
 * Returns the result of `decrypt`, or undefined if it throws a `HostwaveError`, as it does without the right
 * secret.
 */
export function tryDecrypt<Value>(decrypt: () => Value): Value | undefined {
  try {
    return decrypt();
  } catch (error) {
    if (error instanceof HostwaveError) return undefined;
    throw error;
  }
}
