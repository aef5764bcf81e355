import { createHash, createPrivateKey, sign } from "node:crypto";
import ssh2, { type ParsedKey } from "ssh2";
import { convertPasswordToBytes } from "#core/secrets/password";
import { createCachedFileReader } from "../file-cache.ts";
import { decodeKeyText, getKeyType, type PublicKey, parsePublicKey } from "../host-keys/public-key.ts";

export type OpenedKey =
  | { kind: "ready"; key: ParsedKey }
  | { kind: "unusable"; reason: "invalid" | "locked" | "wrong-passphrase" }
  /** A key type that ssh2 does not support. */
  | { kind: "openssh-only"; feature: string };

const defaultHashes: Record<string, string> = {
  "ssh-rsa": "sha1",
  "ssh-dss": "sha1",
  "ecdsa-sha2-nistp256": "sha256",
  "ecdsa-sha2-nistp384": "sha384",
  "ecdsa-sha2-nistp521": "sha512",
};

/** A private key file, or a public key file that selects a key in the agent. */
export class KeyFile {
  readonly digest: string;
  /** Known without the passphrase, except for the old PEM formats. */
  readonly publicKey: PublicKey | undefined;
  readonly #text: string;
  // Decrypting is slow by design, so even a wrong passphrase is tried only once.
  readonly #opened = new Map<string | undefined, OpenedKey>();

  constructor(text: string) {
    this.#text = text.replace(/[ \t]+$/gm, "").trim();
    this.digest = createHash("sha256").update(text).digest("base64url");
    this.publicKey = extractPublicKey(this.#text);
  }

  open(passphrase: string | undefined): OpenedKey {
    return this.#opened.getOrInsertComputed(passphrase, () => this.#parse(passphrase));
  }

  #parse(passphrase: string | undefined): OpenedKey {
    const feature = this.publicKey && getOpensshOnlyFeature(this.publicKey);
    if (feature) return { kind: "openssh-only", feature };
    if (/^-----BEGIN (ENCRYPTED )?PRIVATE KEY/.test(this.#text))
      return { kind: "openssh-only", feature: "PKCS#8 keys" };
    const [parsed] = [
      ssh2.utils.parseKey(this.#text, passphrase && convertPasswordToBytes(passphrase)),
    ].flat();
    if (!(parsed instanceof Error)) {
      return parsed?.isPrivateKey()
        ? { kind: "ready", key: attachCachedSigner(parsed) }
        : { kind: "unusable", reason: "invalid" };
    }
    if (/unsupported cipher/i.test(parsed.message))
      return { kind: "openssh-only", feature: "the cipher of a key file" };
    if (passphrase === undefined) {
      return { kind: "unusable", reason: /passphrase/i.test(parsed.message) ? "locked" : "invalid" };
    }
    const withoutPassphrase = this.open(undefined);
    const isLocked = withoutPassphrase.kind === "unusable" && withoutPassphrase.reason === "locked";
    return isLocked ? { kind: "unusable", reason: "wrong-passphrase" } : withoutPassphrase;
  }
}

export const readKeyFile = createCachedFileReader((content) => new KeyFile(decodeKeyText(content)));

export function getOpensshOnlyFeature(key: PublicKey): string | undefined {
  if (getKeyType(key).includes("-cert-")) return "certificates";
  return key.startsWith("sk-") ? "security keys" : undefined;
}

/** ssh2 would decode the key's PEM again for each signature, which costs more than the signature does. */
function attachCachedSigner(parsed: ParsedKey): ParsedKey {
  const secret = createPrivateKey(parsed.getPrivatePEM());
  parsed.sign = (data, hash) => sign(hash ?? defaultHashes[parsed.type], Buffer.from(data), secret);
  return parsed;
}

function extractPublicKey(text: string): PublicKey | undefined {
  const [, type, body] = /^(\S+) (AAAA\S+)/.exec(text) ?? [];
  if (body) return `${type} ${body}`;
  const encoded = /^-----BEGIN OPENSSH PRIVATE KEY-----([^-]+)/.exec(text)?.[1];
  if (!encoded) return undefined;
  const data = Buffer.from(encoded, "base64");
  try {
    // The cipher, the key derivation, its options and the count of keys come before the public key.
    let offset = "openssh-key-v1\0".length;
    for (let field = 0; field < 3; field++) offset += 4 + data.readUInt32BE(offset);
    return parsePublicKey(data.subarray(offset + 8, offset + 8 + data.readUInt32BE(offset + 4)));
  } catch {
    return undefined;
  }
}
