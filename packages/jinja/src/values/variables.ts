import type { IntegralFloat } from "./types.ts";

export const VARIABLE_NAME = /^[A-Za-z_]\w*$/;

/**
 * A string or a number from a vault. It is decrypted on demand, so an inventory loads without the password,
 * and the value cannot leak through a log or `JSON.stringify`.
 */
export class Secret {
  readonly #decrypt: () => string;
  /** The `$ANSIBLE_VAULT` text of an inline value. A value from a wholly encrypted file has none. */
  readonly ciphertext: string | undefined;
  #number: number | IntegralFloat | undefined;

  constructor(decrypt: () => string, ciphertext?: string) {
    this.#decrypt = decrypt;
    this.ciphertext = ciphertext;
  }

  static fromNumber(number: number | IntegralFloat): Secret {
    const secret = new Secret(() => String(number));
    secret.#number = number;
    return secret;
  }

  /** The value, if it is a number. `reveal` then returns its text. */
  get number(): number | IntegralFloat | undefined {
    return this.#number;
  }

  reveal(): string {
    return this.#decrypt();
  }

  toJSON(): string {
    return "********";
  }
}

/** Variables by name. Values are JSON-like, and may hold a `Secret` or an unrendered template at any depth. */
export type Variables = Readonly<Record<string, unknown>>;
