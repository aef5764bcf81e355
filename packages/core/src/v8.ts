let minGrowthPercent = Number.POSITIVE_INFINITY;

/**
 * Call this only in a process of our own, and late: once a flag has changed, Node compiles each of its
 * modules anew as it is loaded.
 */
export async function configureV8({ heapGrowthPercent = 30 } = {}): Promise<void> {
  const { setFlagsFromString } = await import("node:v8");
  // V8 lets its heap grow to four times the live data between collections, which a worker's 10,000
  // connections or an inventory of a million hosts turn into hundreds of megabytes.
  minGrowthPercent = Math.min(minGrowthPercent, heapGrowthPercent);
  setFlagsFromString(`--heap-growing-percent=${minGrowthPercent}`);
}
