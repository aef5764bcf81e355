import { createHash } from "node:crypto";
import { normalizeLineEnds, stripByteOrderMark } from "#core/text/encoding";

/** A public key in known_hosts format: its type, a space, and its body in base64. */
export type PublicKey = `${string} ${string}`;

/** Reads a key in the wire format, which starts with the name of its type. */
export function parsePublicKey(blob: Buffer): PublicKey {
  const typeLength = blob.length < 4 ? 0 : blob.readUInt32BE(0);
  return `${blob.toString("latin1", 4, 4 + typeLength)} ${blob.toString("base64")}`;
}

export function getKeyType(key: string): string {
  return key.slice(0, key.indexOf(" "));
}

export function computeFingerprint(key: PublicKey): string {
  const body = Buffer.from(key.slice(key.indexOf(" ") + 1), "base64");
  return `SHA256:${createHash("sha256").update(body).digest("base64").replace(/=+$/, "")}`;
}

/** Such as `ED25519 SHA256:nThbg6...`, as `ssh` shows it. */
export function describeKey(key: PublicKey): string {
  return `${getKeyType(key)
    .replace(/^ssh-|-sha2-.*/g, "")
    .toUpperCase()} ${computeFingerprint(key)}`;
}

/** Decodes a key file or known_hosts. Keys are ASCII, and OpenSSH allows any bytes in the comments, which are unused. */
export function decodeKeyText(content: Buffer): string {
  return normalizeLineEnds(stripByteOrderMark(content).toString());
}
