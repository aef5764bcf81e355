import { encodeCells } from "./cells.ts";
import type { Frame } from "./frame.ts";

/** The state of a run at one point in time. */
export class Snapshot {
  readonly data: Omit<Frame, "cells">;
  readonly #cells: Uint8Array;
  readonly #frames = new WeakMap<Snapshot, string>();

  constructor(data: Omit<Frame, "cells">, cells: Uint8Array) {
    this.data = data;
    this.#cells = cells.slice();
  }

  /**
   * Returns a `Frame` as JSON. It is cached, because all up-to-date clients pass the same `earlier` snapshot.
   */
  encodeFrameSince(earlier: Snapshot | undefined): string {
    if (earlier === undefined) return this.#serializeFrame(encodeCells(this.#cells));
    const frame = this.#frames.get(earlier) ?? this.#serializeFrame(encodeCells(this.#cells, earlier.#cells));
    this.#frames.set(earlier, frame);
    return frame;
  }

  #serializeFrame(cells: string): string {
    return JSON.stringify({ ...this.data, cells } satisfies Frame);
  }

  equals(other: Snapshot | undefined): boolean {
    return (
      other !== undefined &&
      Buffer.compare(this.#cells, other.#cells) === 0 &&
      JSON.stringify(this.data) === JSON.stringify(other.data)
    );
  }
}
