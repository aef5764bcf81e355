import { isUtf8 } from "node:buffer";
import { createDecipheriv, createHmac, pbkdf2Sync, timingSafeEqual } from "node:crypto";
import { basename } from "node:path";
import { FileError, locateEncodingError } from "#core/files/file-error";
import { expandPath } from "#core/files/paths";
import { extractPassword } from "#core/secrets/password";
import { Secret } from "#jinja/values/variables";
import { readBytes, statIfExists } from "./disk.ts";
import { isProgram, type ProgramContext, runProgram } from "./program.ts";
import { decodeText } from "./text.ts";

export function isEncrypted(text: string): boolean {
  return /^\s*\$ANSIBLE_VAULT;/.test(text);
}

/** Decrypts Ansible Vault text (formats 1.1 and 1.2), trying each password in order. */
export class Vault {
  readonly #passwords: readonly (string | Buffer)[];

  constructor(passwords: readonly (string | Buffer)[] = []) {
    this.#passwords = passwords;
  }

  /**
   * For passing to Ansible. It is a getter so that logging or serializing a `Vault` does not expose the
   * passwords.
   */
  get passwords(): readonly (string | Buffer)[] {
    return this.#passwords;
  }

  /** `file` and `line` say where the text came from, for errors. */
  decrypt(ciphertext: string, file: string, line?: number): Buffer {
    const envelope = parseEnvelope(ciphertext);
    if (!envelope) {
      const message = "the vault text is damaged or not AES256. Encrypt it again with ansible-vault.";
      throw new FileError(file, line, message, "vault_damaged");
    }
    for (const password of this.passwords) {
      const plaintext = decryptEnvelope(envelope, password);
      if (plaintext) return plaintext;
    }
    if (this.passwords.length > 0) {
      const message = "the vault password does not decrypt this. Check the password.";
      throw new FileError(file, line, message, "vault_password_wrong");
    }
    const message = "this is vault-encrypted. Pass --vault-password-file or --ask-vault-pass.";
    throw new FileError(file, line, message, "vault_password_missing");
  }

  /** Returns `text`, decrypted if the entire file is encrypted. */
  decryptIfEncrypted(text: string, file: string): string {
    return isEncrypted(text) ? decodeText(this.decrypt(text, file), file) : text;
  }

  /** Wraps an inline `!vault` value. Key derivation is slow, so the value is decrypted once, on first use. */
  createSecret(ciphertext: string, file: string, line?: number): Secret {
    let plaintext: string | undefined;
    const decryptText = (): string => {
      const bytes = this.decrypt(ciphertext, file, line);
      if (isUtf8(bytes)) return bytes.toString();
      throw new FileError(
        file,
        line,
        "this vault value is not UTF-8. Encode it with base64, and encrypt that.",
      );
    };
    return new Secret(() => (plaintext ??= decryptText()), ciphertext);
  }
}

interface Envelope {
  readonly salt: Buffer;
  readonly signature: Buffer;
  readonly data: Buffer;
}

function parseEnvelope(text: string): Envelope | undefined {
  const body = /^\s*\$ANSIBLE_VAULT;1\.[12];AES256(?:;.*)?\s([\s\da-f]+)$/i.exec(text)?.[1] ?? "";
  const fields = Buffer.from(body.replace(/\s/g, ""), "hex").toString().split("\n");
  const [salt, signature, data] = fields.map((field) => Buffer.from(field, "hex"));
  if (!salt || signature?.length !== 32 || !data?.length || data.length % 16 !== 0) return undefined;
  return { salt, signature, data };
}

function decryptEnvelope({ salt, signature, data }: Envelope, password: string | Buffer): Buffer | undefined {
  const keys = pbkdf2Sync(password, salt, 10_000, 80, "sha256");
  const expected = createHmac("sha256", keys.subarray(32, 64)).update(data).digest();
  if (!timingSafeEqual(expected, signature)) return undefined;
  const padded = createDecipheriv("aes-256-ctr", keys.subarray(0, 32), keys.subarray(64)).update(data);
  return padded.subarray(0, padded.length - padded.readUInt8(padded.length - 1));
}

/** Returns the password in a `file` or `label@file`, or that a script prints. Undefined for `label@prompt`. */
export async function readPassword(source: string, context: ProgramContext): Promise<Buffer | undefined> {
  const resolvePath = (name: string): string => expandPath(name, context.cwd, context.env);
  const labelled = statIfExists(resolvePath(source)) ? null : /^([^@/]*)@(.+)$/.exec(source);
  const [, label, name = source] = labelled ?? [];
  // The CLI prompts for passwords itself, under --ask-vault-pass.
  if (labelled && name === "prompt") return undefined;
  const path = resolvePath(name);
  const args = /-client(\.\w+)?$/.test(basename(path)) ? ["--vault-id", label || "default"] : [];
  const isScript = statIfExists(path)?.isFile() && isProgram(path);
  const bytes = isScript ? (await runProgram(path, args, context)).stdout : readBytes(path);
  const password = locateEncodingError(path, () =>
    extractPassword(bytes, { isScriptOutput: Boolean(isScript) }),
  );
  if (password.length === 0) throw new FileError(path, undefined, "the vault password is empty.");
  return password;
}
