// Filters that encode, hash and encrypt.
import { createCipheriv, createHash, createHmac, getHashes, pbkdf2Sync, randomBytes } from "node:crypto";
import { type Plugin, withContext } from "../environment/context.ts";
import { hashPassword } from "../formats/crypt.ts";
import { Bytes, decodeString, encodeString } from "../python/bytes.ts";
import { requireInteger, requireString, toBoolean, toText } from "../values/conversion.ts";
import { defineCallables } from "../values/signature.ts";
import { throwTemplateError } from "../values/types.ts";

const ANSIBLE_UUID_NAMESPACE = "361e6d51-faec-444a-9079-341386da8e2e";

const toBytes = (value: unknown, encoding?: unknown): Buffer =>
  value instanceof Bytes ? value.bytes : encodeString(toText(value), encoding);

function computeHexDigest(value: unknown, algorithm: unknown = "sha1"): string {
  const input = requireString(algorithm).toLowerCase();
  const name = { blake2b: "blake2b512", blake2s: "blake2s256" }[input] ?? input.replace("_", "-");
  if (!getHashes().includes(name)) throwTemplateError(`there is no hash named ${input}`);
  return createHash(name).update(toBytes(value)).digest("hex");
}

function computeUuid5(value: unknown, namespace: unknown = ANSIBLE_UUID_NAMESPACE): string {
  const space = requireString(namespace).replace(/^urn:uuid:|[-{}]/g, "");
  if (!/^[\da-f]{32}$/i.test(space)) throwTemplateError("the namespace of to_uuid must be a UUID");
  const bytes = createHash("sha1").update(space, "hex").update(toBytes(value)).digest();
  bytes[6] = (bytes.readUInt8(6) & 0x0f) | 0x50;
  bytes[8] = (bytes.readUInt8(8) & 0x3f) | 0x80;
  return bytes.toString("hex", 0, 16).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

function encryptVault(
  value: unknown,
  secret: unknown,
  providedSalt: unknown = null,
  id: unknown = "filter_default",
): string {
  const [plaintext, salt] = [
    Buffer.from(requireString(value)),
    providedSalt ? toBytes(providedSalt) : randomBytes(32),
  ];
  const keys = pbkdf2Sync(requireString(secret), salt, 10_000, 80, "sha256");
  const padding = 16 - (plaintext.length % 16);
  const cipher = createCipheriv("aes-256-ctr", keys.subarray(0, 32), keys.subarray(64));
  const data = cipher.update(Buffer.concat([plaintext, Buffer.alloc(padding, padding)]));
  const signature = createHmac("sha256", keys.subarray(32, 64)).update(data).digest();
  const body = Buffer.from([salt, signature, data].map((part) => part.toString("hex")).join("\n")).toString(
    "hex",
  );
  const header = !id || id === "default" ? "1.1;AES256" : `1.2;AES256;${toText(id)}`;
  return `$ANSIBLE_VAULT;${header}\n${body.replace(/.{1,80}/g, "$&\n")}`;
}

function decodeBase64(value: unknown, encoding: unknown = "utf-8", urlSafe: unknown = false): string {
  const text = toText(value).replace(toBoolean(urlSafe) ? /[^\w+/=-]/g : /[^a-z\d+/=]/gi, "");
  const digits = text.replace(/=+$/, "").length;
  if (digits % 4 === 1 || text.length < Math.ceil(digits / 4) * 4)
    throwTemplateError("the text is not valid base64");
  return decodeString(Buffer.from(text, "base64"), encoding);
}

export const hashFilters: Record<string, Plugin> = {
  ...withContext({
    "unvault(secret, vault_id)": ({ value, context }, secret) => {
      const text = requireString(value);
      const plaintext = context.extensions.decryptVault(text, () => requireString(secret));
      return plaintext === undefined ? text : context.markSecret(plaintext);
    },
  }),
  ...defineCallables({
    "b64encode(encoding, urlsafe)": (value, encoding = "utf-8", urlSafe = false) => {
      const text = toBytes(value, encoding).toString("base64");
      return toBoolean(urlSafe) ? text.replaceAll("+", "-").replaceAll("/", "_") : text;
    },
    "b64decode(encoding, urlsafe)": decodeBase64,
    "hash(hashtype)": computeHexDigest,
    "checksum sha1": computeHexDigest,
    md5: (value) => computeHexDigest(value, "md5"),
    "to_uuid(namespace)": computeUuid5,
    "vault(secret, salt, vault_id, wrap_object)": encryptVault,
    "password_hash(hashtype, salt, salt_size, rounds, ident)": (
      value,
      scheme = "sha512",
      salt = null,
      size = null,
      rounds = null,
      ident = null,
    ) =>
      hashPassword(requireString(value), requireString(scheme), {
        salt: toText(salt ?? ""),
        saltSize: size ? requireInteger(size) : undefined,
        rounds: Number(toText(rounds ?? 0)),
        ident: toText(ident ?? ""),
      }),
  }),
};
