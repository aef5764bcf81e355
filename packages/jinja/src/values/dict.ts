import { IntegralFloat, PyObject, requireDefined, Tuple, throwTemplateError } from "./types.ts";

/** A source of entries that are computed on first access. */
export interface DictSource {
  keys(): Iterable<string>;
  has(key: string): boolean;
  get(key: string): unknown;
}

/** Equal values have the same hash, as `1`, `1.0` and `true` do. Lists and dicts have none. */
export function hashKey(key: unknown): unknown {
  if (typeof key !== "object" || key === null) return typeof key === "boolean" ? Number(key) : key;
  if (key instanceof IntegralFloat) return key.value;
  if (key instanceof PyObject) return key.sortKey ? `\0${key.type}${key.sortKey()}` : key;
  if (!(requireDefined(key) instanceof Tuple)) return undefined;
  const parts = (key as Tuple).map(hashKey);
  if (parts.includes(undefined)) return undefined;
  return `\0${JSON.stringify(parts.map((part) => `${typeof part}${String(part)}`))}`;
}

/** A dict inside a template. Unlike an object, it keeps the order and the types of its keys. */
export class PyDict {
  readonly #keys = new Map<unknown, unknown>();
  readonly #values = new Map<unknown, unknown>();
  #source: DictSource | undefined;
  /** Whether `#keys` has the source's keys yet. Reading one entry of `hostvars` must not list every host. */
  #hasLoadedKeys = true;

  constructor(entries: Iterable<readonly unknown[]> = []) {
    for (const [key, value] of entries) this.set(key, value);
  }

  static lazy(source: DictSource): PyDict {
    const dict = new PyDict();
    dict.#source = source;
    dict.#hasLoadedKeys = false;
    return dict;
  }

  static of(object: Record<string, unknown>): PyDict {
    return new PyDict(Object.entries(object));
  }

  get size(): number {
    return this.#loadKeys().size;
  }

  has(key: unknown): boolean {
    return this.#hasHash(this.#hash(key));
  }

  get(key: unknown): unknown {
    const hash = this.#hash(key);
    if (!this.#values.has(hash) && this.#hasHash(hash))
      this.#values.set(hash, this.#source?.get(hash as string));
    return this.#values.get(hash);
  }

  set(key: unknown, value: unknown): void {
    const hash = this.#hash(key);
    if (hash === undefined) throwTemplateError("a list or a dict cannot be a key");
    if (!this.#loadKeys().has(hash)) this.#keys.set(hash, key);
    this.#values.set(hash, value);
  }

  delete(key: unknown): void {
    const hash = this.#hash(key);
    this.#loadKeys().delete(hash);
    this.#values.delete(hash);
  }

  keys(): unknown[] {
    return [...this.#loadKeys().values()];
  }

  values(): unknown[] {
    return this.keys().map((key) => this.get(key));
  }

  entries(): [key: unknown, value: unknown][] {
    return this.keys().map((key) => [key, this.get(key)]);
  }

  #hasHash(hash: unknown): boolean {
    if (this.#hasLoadedKeys) return this.#keys.has(hash);
    return typeof hash === "string" && Boolean(this.#source?.has(hash));
  }

  /** Variables are stored as JSON, where the key `80` has become `"80"`. It is still found by its number. */
  #hash(key: unknown): unknown {
    const isScalar = typeof key === "number" || typeof key === "boolean" || key instanceof IntegralFloat;
    return isScalar && this.#hasHash(String(key)) ? String(key) : hashKey(key);
  }

  #loadKeys(): Map<unknown, unknown> {
    if (!this.#hasLoadedKeys) for (const key of this.#source?.keys() ?? []) this.#keys.set(key, key);
    this.#hasLoadedKeys = true;
    return this.#keys;
  }
}
