// The password hashes of crypt(3), with the defaults that Ansible gives them.
import { createHash, hash } from "node:crypto";
import { hashSync as bcrypt } from "bcryptjs";
import { LRUCache } from "lru-cache";
import { runBlockingCall } from "../limits/monitor.ts";
import { Random } from "../python/random.ts";
import { getOwnEntry } from "../values/signature.ts";
import { throwTemplateError } from "../values/types.ts";

const ALPHABET = "./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

export interface CryptOptions {
  salt?: string;
  saltSize?: number;
  rounds?: number;
  ident?: string;
}

const computeDigest = (algorithm: string, parts: Buffer[]): Buffer =>
  createHash(algorithm).update(Buffer.concat(parts)).digest();

/** The bits of a number, lowest first. */
const toBits = (number: number): boolean[] =>
  number ? [...number.toString(2)].reverse().map((bit) => bit === "1") : [];

/** The key stretching loop that MD5-crypt and SHA-crypt share. */
function stretchDigest(
  algorithm: string,
  start: Buffer,
  password: Buffer,
  salt: Buffer,
  rounds: number,
): Buffer {
  // The data that surrounds the previous digest has a period of 42 rounds.
  const inputs = Array.from({ length: 42 }, (_, round) => {
    const middle = [...(round % 3 ? [salt] : []), ...(round % 7 ? [password] : [])];
    return Buffer.concat(round % 2 ? [password, ...middle, start] : [start, ...middle, password]);
  });
  let digest = start.toString("latin1");
  for (let round = 0; round < rounds; round++) {
    const input = inputs[round % 42] as Buffer;
    input.write(digest, round % 2 ? input.length - start.length : 0, "latin1");
    digest = hash(algorithm, input, "binary");
  }
  return Buffer.from(digest, "latin1");
}

/** Encodes `digest` in crypt's base64. Each group lists byte indexes, most significant first. */
function encodeDigest(digest: Buffer, groups: number[][]): string {
  const letters = groups.flatMap((group) => {
    const number = group.reduce((total, index) => total * 256 + digest.readUInt8(index), 0);
    return Array.from(
      { length: group.length + 1 },
      (_, position) => ALPHABET[(number >> (6 * position)) & 63],
    );
  });
  return letters.join("");
}

function computeMd5Crypt(password: Buffer, salt: string): string {
  const saltBytes = Buffer.from(salt);
  const mixed = Buffer.alloc(password.length, computeDigest("md5", [password, saltBytes, password]));
  const tail = toBits(password.length).map((bit) => (bit ? Buffer.alloc(1) : password.subarray(0, 1)));
  const start = computeDigest("md5", [password, Buffer.from("$1$"), saltBytes, mixed, ...tail]);
  const groups = [[0, 6, 12], [1, 7, 13], [2, 8, 14], [3, 9, 15], [4, 10, 5], [11]];
  return `$1$${salt}$${encodeDigest(stretchDigest("md5", start, password, saltBytes, 1000), groups)}`;
}

function computeShaCrypt(
  algorithm: "sha256" | "sha512",
  password: Buffer,
  salt: string,
  rounds: number,
): string {
  if (rounds < 1000) throwTemplateError("rounds must be at least 1000");
  const saltBytes = Buffer.from(salt);
  const mixed = computeDigest(algorithm, [password, saltBytes, password]);
  const tail = toBits(password.length).map((bit) => (bit ? mixed : password));
  const start = computeDigest(algorithm, [
    password,
    saltBytes,
    Buffer.alloc(password.length, mixed),
    ...tail,
  ]);
  const deriveSequence = (bytes: Buffer, times: number): Buffer =>
    Buffer.alloc(bytes.length, computeDigest(algorithm, Array(times).fill(bytes)));
  const digest = stretchDigest(
    algorithm,
    start,
    deriveSequence(password, password.length),
    deriveSequence(saltBytes, 16 + start.readUInt8(0)),
    rounds,
  );
  const [id, third, rotation, last] = algorithm === "sha256" ? [5, 10, 2, [31, 30]] : [6, 21, 1, [63]];
  const groups = Array.from({ length: third }, (_, index) =>
    [0, 1, 2].map((position) => index + third * ((position + index * rotation) % 3)),
  );
  return `$${id}$${rounds === 5000 ? "" : `rounds=${rounds}$`}${salt}$${encodeDigest(digest, [...groups, last])}`;
}

interface Scheme {
  saltSize: number;
  run(password: string, salt: string, options: CryptOptions): string;
}

const SCHEMES: Record<string, Scheme> = {
  md5_crypt: { saltSize: 8, run: (password, salt) => computeMd5Crypt(Buffer.from(password), salt) },
  sha256_crypt: {
    saltSize: 16,
    run: (password, salt, { rounds }) =>
      computeShaCrypt("sha256", Buffer.from(password), salt, rounds || 535_000),
  },
  sha512_crypt: {
    saltSize: 16,
    run: (password, salt, { rounds }) =>
      computeShaCrypt("sha512", Buffer.from(password), salt, rounds || 656_000),
  },
  bcrypt: {
    saltSize: 22,
    run: (password, salt, { rounds, ident }) =>
      bcrypt(password, `$${ident || "2b"}$${String(rounds || 12).padStart(2, "0")}$${salt}`),
  },
};

function getScheme(name: string): Scheme {
  const scheme =
    getOwnEntry(SCHEMES, name === "blowfish" ? "bcrypt" : name) ?? getOwnEntry(SCHEMES, `${name}_crypt`);
  return (
    scheme ??
    throwTemplateError(`there is no password hash named ${name}; there are sha512, sha256, md5 and bcrypt`)
  );
}

export function generateSalt(scheme: string, size = getScheme(scheme).saltSize): string {
  return new Random().generateString(size, ALPHABET);
}

/** A hash takes most of a second, and with a fixed salt every host computes the same one. */
let hashCache: LRUCache<string, string> | undefined;

export function hashPassword(password: string, name: string, options: CryptOptions): string {
  const { saltSize, run } = getScheme(name);
  const salt = options.salt || generateSalt(name, options.saltSize);
  if (salt.length > saltSize || /[^./\da-z]/i.test(salt)) {
    throwTemplateError(`a salt for ${name} has at most ${saltSize} letters, digits, dots and slashes`);
  }
  hashCache ??= new LRUCache({ max: 1000 });
  const key = hash("sha256", JSON.stringify([password, name, salt, options]));
  if (!hashCache.has(key)) {
    const compute = (): string => run(password, salt, options);
    // With the default `rounds` the time is bounded, so it does not count towards the template's time limit.
    hashCache.set(key, options.rounds ? compute() : runBlockingCall(compute));
  }
  return hashCache.get(key) as string;
}
