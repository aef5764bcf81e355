import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";

export interface KeyOptions {
  type?: "ed25519" | "ecdsa" | "rsa";
  passphrase?: string;
}

/** Writes a key pair to `file` and `file.pub`, and returns `file`. */
export async function makeKey(file: string, options: KeyOptions = {}): Promise<string> {
  const { type = "ed25519", passphrase = "" } = options;
  const size = type === "rsa" ? ["-b", "2048"] : [];
  const args = ["-q", "-t", type, ...size, "-a", "1", "-N", passphrase, "-C", "", "-f", file];
  await promisify(execFile)("ssh-keygen", args);
  return file;
}

/** The key's type and body, as known_hosts and authorized_keys spell them. */
export function readPublicKey(keyFile: string): string {
  return readFileSync(`${keyFile}.pub`, "utf8").trim();
}
