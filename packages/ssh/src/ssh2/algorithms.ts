import { getCiphers } from "node:crypto";
import type { Algorithms } from "ssh2";
import { matchesPattern } from "../config/patterns.ts";
import type { Settings } from "../config/settings.ts";

interface AlgorithmFamily {
  /** The cheapest come first. */
  defaults: string[];
  /** Offered only if the SSH config asks for them. */
  legacy: string[];
}

const chacha = getCiphers().includes("chacha20") ? ["chacha20-poly1305@openssh.com"] : [];

const families = {
  kexalgorithms: {
    defaults: [
      // The only post-quantum key exchange in ssh2. It comes first despite its cost, as in OpenSSH.
      "mlkem768x25519-sha256",
      // For Curve25519, ssh2 takes each key through OpenSSL's DER codecs, which more than doubles the cost.
      "ecdh-sha2-nistp256",
      "curve25519-sha256",
      "curve25519-sha256@libssh.org",
      "ecdh-sha2-nistp384",
      "ecdh-sha2-nistp521",
      "diffie-hellman-group14-sha256",
      "diffie-hellman-group-exchange-sha256",
      "diffie-hellman-group16-sha512",
      "diffie-hellman-group18-sha512",
    ],
    legacy: [
      "diffie-hellman-group14-sha1",
      "diffie-hellman-group-exchange-sha1",
      "diffie-hellman-group1-sha1",
    ],
  },
  hostkeyalgorithms: {
    defaults: [
      "ssh-ed25519",
      "ecdsa-sha2-nistp256",
      "ecdsa-sha2-nistp384",
      "ecdsa-sha2-nistp521",
      "rsa-sha2-512",
      "rsa-sha2-256",
    ],
    legacy: ["ssh-rsa", "ssh-dss"],
  },
  ciphers: {
    defaults: [
      "aes128-gcm@openssh.com",
      "aes256-gcm@openssh.com",
      "aes128-ctr",
      "aes192-ctr",
      "aes256-ctr",
      ...chacha,
    ],
    legacy: ["aes128-cbc", "aes192-cbc", "aes256-cbc"],
  },
  macs: {
    defaults: [
      "hmac-sha2-256-etm@openssh.com",
      "hmac-sha2-512-etm@openssh.com",
      "hmac-sha2-256",
      "hmac-sha2-512",
      "hmac-sha1-etm@openssh.com",
      "hmac-sha1",
    ],
    legacy: [],
  },
} satisfies Record<string, AlgorithmFamily>;

type Keyword = keyof typeof families;

/** `keyTypes` are the types of host key to ask for first. */
export function selectAlgorithms(settings: Settings, keyTypes: readonly string[]): Algorithms {
  const isPreferred = (name: string): boolean => keyTypes.includes(name.replace(/^rsa-sha2-.*/, "ssh-rsa"));
  const hostKeys = getAllowedAlgorithms("hostkeyalgorithms", settings);
  return {
    kex: getAllowedAlgorithms("kexalgorithms", settings),
    serverHostKey: [...hostKeys.filter(isPreferred), ...hostKeys.filter((name) => !isPreferred(name))],
    cipher: getAllowedAlgorithms("ciphers", settings),
    hmac: getAllowedAlgorithms("macs", settings),
    compress: ["none"],
  } as Algorithms;
}

/** The settings that allow no algorithm that ssh2 has. */
export function listUnsupportedAlgorithms(settings: Settings): string[] {
  const unmet = (Object.keys(families) as Keyword[]).filter(
    (keyword) => getAllowedAlgorithms(keyword, settings).length === 0,
  );
  return unmet.map((keyword) => `any of the listed ${settings.get(keyword)?.name}`);
}

// A line of the config applies to host after host, and Debian and Red Hat ship with such lines.
const allowedByLine = new WeakMap<readonly string[], string[]>();

function getAllowedAlgorithms(keyword: Keyword, settings: Settings): string[] {
  const args = settings.get(keyword)?.args;
  if (!args) return families[keyword].defaults;
  return allowedByLine.getOrInsertComputed(args, () => applyAlgorithmList(args[0], families[keyword]));
}

/** A list replaces the usual algorithms, unless it starts with `+` (append), `-` (remove) or `^` (prefer). */
function applyAlgorithmList(word: string, { defaults, legacy }: AlgorithmFamily): string[] {
  const [, sign, list = ""] = /^([-+^]?)(.*)$/s.exec(word) ?? [];
  const named = list
    .split(",")
    .flatMap((pattern) => [...defaults, ...legacy].filter((name) => matchesPattern(pattern, name)));
  if (sign === "-") return defaults.filter((name) => !named.includes(name));
  return [
    ...new Set(sign === "+" ? [...defaults, ...named] : sign === "^" ? [...named, ...defaults] : named),
  ];
}
