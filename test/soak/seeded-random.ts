import { createHash } from "node:crypto";

/** A deterministic random number generator. */
export class SeededRandom {
  readonly #seed: string;
  #counter = 0;

  constructor(seed: string) {
    this.#seed = seed;
  }

  /** Returns an integer from `low` to `high`, inclusive. */
  nextInteger(low: number, high: number): number {
    const digest = createHash("sha256")
      .update(`${this.#seed} ${this.#counter++}`)
      .digest();
    return low + (digest.readUInt32BE() % (high - low + 1));
  }

  pick<Item>(items: Item[]): Item {
    return items[this.nextInteger(0, items.length - 1)] as Item;
  }

  /** Yields all `items` in a random order, repeatedly and indefinitely. */
  *shuffleRepeatedly<Item>(items: Item[]): Generator<Item> {
    for (;;) {
      const remaining = [...items];
      while (remaining.length > 0) yield* remaining.splice(this.nextInteger(0, remaining.length - 1), 1);
    }
  }
}
