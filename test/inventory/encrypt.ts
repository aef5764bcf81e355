import { createCipheriv, createHmac, pbkdf2Sync } from "node:crypto";

export function encryptVault(text, password = "pw", header = "1.1;AES256") {
  const salt = Buffer.alloc(32, 7);
  const keys = pbkdf2Sync(password, salt, 10_000, 80, "sha256");
  const padding = 16 - (Buffer.byteLength(text) % 16);
  const padded = Buffer.concat([Buffer.from(text), Buffer.alloc(padding, padding)]);
  const data = createCipheriv("aes-256-ctr", keys.subarray(0, 32), keys.subarray(64)).update(padded);
  const signature = createHmac("sha256", keys.subarray(32, 64)).update(data).digest();
  const body = Buffer.from([salt, signature, data].map((part) => part.toString("hex")).join("\n"));
  return `$ANSIBLE_VAULT;${header}\n${body.toString("hex").replace(/.{1,80}/g, "$&\n")}`;
}

export const formatInlineVault = (ciphertext) => `pin: !vault |\n${ciphertext.replace(/^(?=.)/gm, "  ")}`;
