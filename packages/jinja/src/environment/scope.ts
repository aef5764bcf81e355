import type { Variables } from "../values/variables.ts";
import type { TemplateEnvironment } from "./environment.ts";

/**
 * Variables of one origin. Besides data, a value at any depth may be a `Secret`, a function (called
 * each time that the value is read), a `LazyMap` or another `Scope`, which reads as a dict.
 */
export interface Layer {
  variables: Variables;
  /**
   * Whether strings are rendered: true for user-written variables (inventory, play, extra), false for host
   * output.
   */
  templated: boolean;
  /**
   * Whether its dicts replace those of lower layers even with `hash_behaviour=merge`, as a loop item does.
   */
  replaces?: boolean;
}

/** A dict whose entries are made only when read, as `hostvars` is. */
export class LazyMap {
  readonly keys: () => Iterable<string>;
  /** Gives `undefined` for a key that is not there. */
  readonly get: (key: string) => unknown;

  constructor(keys: () => Iterable<string>, get: (key: string) => unknown) {
    this.keys = keys;
    this.get = get;
  }
}

/** The variables of one host's templates. Later layers take precedence. */
export class Scope {
  readonly layers: readonly Layer[];
  /** The plaintext of each secret that has been decrypted, and each value that was derived from one. */
  readonly decryptedSecrets: Set<string>;
  /**
   * If undefined, a scope that is read through another, as in `hostvars`, uses the environment of that other
   * scope.
   */
  readonly environment: TemplateEnvironment | undefined;

  constructor(
    layers: readonly Layer[],
    decryptedSecrets = new Set<string>(),
    environment?: TemplateEnvironment,
  ) {
    this.environment = environment;
    this.layers = layers;
    this.decryptedSecrets = decryptedSecrets;
  }

  /** Returns the highest layer that defines `name`. */
  findLayer(name: string): Layer | undefined {
    for (let index = this.layers.length - 1; index >= 0; index--) {
      const layer = this.layers[index] as Layer;
      if (Object.hasOwn(layer.variables, name)) return layer;
    }
    return undefined;
  }

  /** A scope with more layers on top, which shares this one's record of secrets. */
  with(...layers: Layer[]): Scope {
    return new Scope([...this.layers, ...layers], this.decryptedSecrets, this.environment);
  }
}

export function isTemplate(text: string): boolean {
  return /\{[{%#]|^#jinja2:/.test(text);
}

/** Marks text as never to be templated, in the form that Ansible gives it in JSON. */
export function toUnsafeText(text: string): { __ansible_unsafe: string } {
  return { __ansible_unsafe: text };
}

export function isUnsafe(value: unknown): value is { __ansible_unsafe: string } {
  return typeof (value as { __ansible_unsafe?: unknown } | null)?.__ansible_unsafe === "string";
}
