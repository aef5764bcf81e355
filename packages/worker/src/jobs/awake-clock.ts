const MAX_TICK_MILLIS = 2000;

/** A millisecond clock that excludes system suspension, so that a suspension does not consume `--grace`. */
export class AwakeClock {
  #totalMillis = 0;
  #lastTickAt = performance.now();

  /** Must be called about once a second. Any gap beyond `MAX_TICK_MILLIS` counts as suspension. */
  now(): number {
    const now = performance.now();
    this.#totalMillis += Math.min(now - this.#lastTickAt, MAX_TICK_MILLIS);
    this.#lastTickAt = now;
    return this.#totalMillis;
  }
}
