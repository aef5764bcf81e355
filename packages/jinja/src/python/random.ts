// Python's Mersenne Twister, so that a seed gives the same values as under Ansible. Roles use seeded values
// to schedule each host's cron job, which must not change after a migration to hostwave.
import { createHash, randomInt } from "node:crypto";
import { getTypeName } from "../values/conversion.ts";
import { toBigInt } from "../values/numbers.ts";
import { throwTemplateError } from "../values/types.ts";

const SIZE = 624;

function toSeedWords(seed: unknown): number[] {
  let number: bigint;
  if (typeof seed === "string") {
    number = BigInt(
      `0x${Buffer.from(seed).toString("hex")}${createHash("sha512").update(seed).digest("hex")}`,
    );
  } else if (["int", "bool", "float"].includes(getTypeName(seed))) number = toBigInt(seed);
  else return throwTemplateError(`a seed must be text or a number, not a ${getTypeName(seed)}`);
  const words: number[] = [];
  for (let rest = number < 0n ? -number : number; rest > 0n || words.length === 0; rest >>= 32n) {
    words.push(Number(rest & 0xffffffffn));
  }
  return words;
}

function createMersenneTwister(key: number[]): () => number {
  const state = new Uint32Array(SIZE);
  const word = (index: number): number => state[index % SIZE] as number;
  const spread = (index: number, factor: number): number =>
    Math.imul(word(index - 1) ^ (word(index - 1) >>> 30), factor);
  state[0] = 19650218;
  for (let index = 1; index < SIZE; index++) state[index] = spread(index, 1812433253) + index;
  let index = 1;
  const mix = (factor: number, addend: number): void => {
    state[index] = (word(index) ^ spread(index, factor)) + addend;
    if (++index === SIZE) [state[0], index] = [word(SIZE - 1), 1];
  };
  for (let round = 0; round < Math.max(SIZE, key.length); round++) {
    mix(1664525, (key[round % key.length] as number) + (round % key.length));
  }
  for (let round = 1; round < SIZE; round++) mix(1566083941, -index);
  state[0] = 0x80000000;

  let next = 0;
  return () => {
    const joined = (word(next) & 0x80000000) | (word(next + 1) & 0x7fffffff);
    state[next] = word(next + 397) ^ (joined >>> 1) ^ (joined & 1 ? 0x9908b0df : 0);
    let output = word(next);
    next = (next + 1) % SIZE;
    output ^= output >>> 11;
    output ^= (output << 7) & 0x9d2c5680;
    output ^= (output << 15) & 0xefc60000;
    return (output ^ (output >>> 18)) >>> 0;
  };
}

/** If `seed` is None, the values come from the system's secure random source. */
export class Random {
  readonly #word: () => number;

  constructor(seed: unknown = null) {
    this.#word = seed === null ? () => randomInt(2 ** 32) : createMersenneTwister(toSeedWords(seed));
  }

  /** Returns an integer in the range [0, `limit`). */
  nextBelow(limit: bigint): bigint {
    if (limit <= 0n) throwTemplateError("cannot choose a random item from an empty sequence or range");
    const width = limit.toString(2).length;
    for (;;) {
      let drawn = 0n;
      for (let done = 0; done < width; done += 32) {
        drawn |= BigInt(this.#word() >>> Math.max(32 - (width - done), 0)) << BigInt(done);
      }
      if (drawn < limit) return drawn;
    }
  }

  choice<Item>(items: readonly Item[]): Item {
    return items[Number(this.nextBelow(BigInt(items.length)))] as Item;
  }

  generateString(length: number, alphabet: string): string {
    const letters = [...alphabet];
    return Array.from({ length }, () => this.choice(letters)).join("");
  }

  shuffle(items: readonly unknown[]): unknown[] {
    const result = [...items];
    for (let index = result.length - 1; index > 0; index--) {
      const other = Number(this.nextBelow(BigInt(index + 1)));
      [result[index], result[other]] = [result[other], result[index]];
    }
    return result;
  }
}
