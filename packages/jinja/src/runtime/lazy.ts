import { PyDict } from "../values/dict.ts";

class UnresolvedItem {
  readonly stored: unknown;

  constructor(stored: unknown) {
    this.stored = stored;
  }
}

/** Creates a list that resolves each item on first access, so that one item can refer to another. */
export function createLazyList(stored: readonly unknown[], resolve: (item: unknown) => unknown): unknown[] {
  return new Proxy<unknown[]>(
    stored.map((item) => new UnresolvedItem(item)),
    {
      get(items, key) {
        const item: unknown = Reflect.get(items, key);
        if (item instanceof UnresolvedItem) Reflect.set(items, key, resolve(item.stored));
        return Reflect.get(items, key);
      },
    },
  );
}

/** Merges two dicts recursively and lazily. The entries of `upper` take precedence. */
export function mergeLazily(lower: PyDict, upper: PyDict): PyDict {
  return PyDict.lazy({
    keys: () => [...lower.keys(), ...upper.keys()] as string[],
    has: (key) => upper.has(key) || lower.has(key),
    get(key) {
      if (!upper.has(key)) return lower.get(key);
      const value = upper.get(key);
      const base = value instanceof PyDict ? lower.get(key) : undefined;
      return base instanceof PyDict ? mergeLazily(base, value as PyDict) : value;
    },
  });
}
