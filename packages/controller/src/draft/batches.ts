import type { Amount } from "../api/options.ts";

export function isAmount(amount: unknown, minimum: 0 | 1): boolean {
  const text = String(amount);
  const size = Number.parseFloat(text);
  if (typeof amount !== "number" && typeof amount !== "string") return false;
  if (/^\d{1,15}$/.test(text)) return size >= minimum;
  return /^\d+(\.\d+)?%$/.test(text) && size <= 100 && (minimum === 0 || size > 0);
}

/** Converts `amount` to a host count. A percentage of `total` rounds down, but never below `minimum`. */
export function resolveHostCount(amount: Amount, total: number, minimum: 0 | 1): number {
  const size = Number.parseFloat(String(amount));
  return Math.max(minimum, String(amount).endsWith("%") ? Math.floor((size * total) / 100 + 1e-9) : size);
}

/** The number of hosts in each batch. The last amount repeats. */
export function computeBatchSizes(amounts: Amount[] | undefined, total: number): number[] {
  const sizes: number[] = [];
  for (let remaining = total; remaining > 0;) {
    const size = Math.min(remaining, getBatchCapacity(sizes.length, amounts, total));
    sizes.push(size);
    remaining -= size;
  }
  return sizes;
}

/**
 * Predicts the batches that Redis forms if no host fails. Each host joins the first batch that is below both its
 * size and the host's `--batch-per` limits. A limit key has the form `LIMIT:VALUE`.
 */
export function assignBatches<Host>(
  amounts: Amount[] | undefined,
  hosts: Host[],
  getLimitKeys: (host: Host) => string[] | undefined,
): Host[][] {
  const batches: Host[][] = [];
  const used = new Map<string, number>();
  /** For each set of limit keys, the first batch that may still have capacity. */
  const firstAvailableBatch = new Map<string, number>();
  for (const host of hosts) {
    const limitKeys = getLimitKeys(host) ?? [];
    const isFull = (batch: number): boolean =>
      batches[batch]?.length === getBatchCapacity(batch, amounts, hosts.length) ||
      limitKeys.some((limitKey) => used.get(`${batch} ${limitKey}`) === Number.parseInt(limitKey, 10));
    let batch = firstAvailableBatch.get(String(limitKeys)) ?? 0;
    while (isFull(batch)) batch++;
    firstAvailableBatch.set(String(limitKeys), batch);
    for (const key of limitKeys.map((limitKey) => `${batch} ${limitKey}`))
      used.set(key, (used.get(key) ?? 0) + 1);
    batches[batch] ??= [];
    batches[batch]?.push(host);
  }
  return batches;
}

function getBatchCapacity(batch: number, amounts: Amount[] | undefined, total: number): number {
  return resolveHostCount(amounts?.[batch] ?? amounts?.at(-1) ?? total, total, 1);
}
