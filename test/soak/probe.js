// Loaded into a worker, which then says on SIGUSR2 how much memory it still needs after a collection.
import { getHeapCodeStatistics } from "node:v8";

process.on("SIGUSR2", () => {
  // Buffers are freed one collection after their owners.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, external, rss } = process.memoryUsage();
  // V8 goes on compiling for minutes, which is no leak.
  const { code_and_metadata_size: code, bytecode_and_metadata_size: bytecode } = getHeapCodeStatistics();
  console.log(JSON.stringify({ live: heapUsed + external - code - bytecode, rss }));
});
