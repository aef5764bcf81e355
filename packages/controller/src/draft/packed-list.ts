import { deflateRawSync, inflateRawSync } from "node:zlib";

const ITEMS_PER_PAGE = 200;

/**
 * A list of JSON values that is kept as compressed pages. A run's hosts differ in little but their
 * names, so a million take a few megabytes here, and over a gigabyte as objects.
 */
export class PackedList<Item> implements Iterable<Item> {
  readonly #pages: string[] = [];
  #last: Item[] = [];

  get length(): number {
    return this.#pages.length * ITEMS_PER_PAGE + this.#last.length;
  }

  push(item: Item): void {
    if (this.#last.length === ITEMS_PER_PAGE) {
      // As text, a page does not keep zlib's whole buffer alive.
      this.#pages.push(deflateRawSync(JSON.stringify(this.#last), { level: 1 }).toString("latin1"));
      this.#last = [];
    }
    this.#last.push(item);
  }

  *[Symbol.iterator](): Generator<Item> {
    for (const page of this.#pages) yield* JSON.parse(inflateRawSync(Buffer.from(page, "latin1")).toString());
    yield* this.#last;
  }
}
