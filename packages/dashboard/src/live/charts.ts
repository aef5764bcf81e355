import type { Durations, Progress } from "./frame.ts";
import type { HostTable } from "./host-table.ts";

const SAMPLE_COUNT = 80;
const BIN_COUNT = 24;

export function computeProgress(hosts: HostTable, elapsed: number): Progress {
  const accumulateCounts = (
    times: Float64Array,
    counts: (index: number) => boolean = () => true,
  ): number[] => {
    const arrivals = new Uint32Array(SAMPLE_COUNT + 1);
    times.forEach((time, index) => {
      if (Number.isNaN(time) || !counts(index)) return;
      const sampleIndex = time >= elapsed ? SAMPLE_COUNT : Math.ceil((SAMPLE_COUNT * time) / elapsed);
      arrivals[sampleIndex] = (arrivals[sampleIndex] ?? 0) + 1;
    });
    let sum = 0;
    return Array.from(arrivals, (count) => (sum += count));
  };
  return {
    started: accumulateCounts(hosts.launchedAt),
    ended: accumulateCounts(hosts.endedAt),
    unsuccessful: accumulateCounts(
      hosts.endedAt,
      (index) => hosts.getKind(index) !== "ok" && hosts.getKind(index) !== "skipped",
    ),
  };
}

/**
 * Builds a histogram from durations in ascending order. Bin edges are rounded, so that they stay stable while
 * a run progresses.
 */
export function computeDurations(sorted: Float64Array): Durations {
  const [shortest, longest] = [sorted[0], sorted.at(-1)];
  if (shortest === undefined || longest === undefined) return { from: 0, width: 1, counts: [] };
  const width = roundUp(Math.max((longest - shortest) / (BIN_COUNT - 1), longest / 100, 0.001));
  const from = Math.floor(shortest / width) * width;
  const counts = new Array<number>(BIN_COUNT).fill(0);
  for (const seconds of sorted) {
    const bin = Math.max(0, Math.min(BIN_COUNT - 1, Math.floor((seconds - from) / width)));
    counts[bin] = (counts[bin] ?? 0) + 1;
  }
  const quantile = (share: number): number | undefined => sorted[Math.ceil(share * sorted.length) - 1];
  return { from, width, counts, median: quantile(0.5), p95: quantile(0.95) };
}

function roundUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 1.5, 2, 2.5, 4, 5, 7.5].find((step) => power * step >= value) ?? 10);
}
