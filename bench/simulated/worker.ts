// The real worker, with simulated hosts in place of SSH.
import { parseArgs } from "node:util";
import { configureV8 } from "#core/v8";
import { runWorker } from "#worker/worker";
import { createSimulatedDialer } from "./dialer.ts";

const { values: flags } = parseArgs({
  options: { latency: { type: "string", default: "0" }, concurrency: { type: "string", default: "64" } },
});
// As the `hostwave` command does.
setTimeout(configureV8, 1000).unref();
const worker = await runWorker(
  { redis: process.env.HOSTWAVE_REDIS_URL ?? "", concurrency: Number(flags.concurrency), logLevel: "info" },
  (options) => createSimulatedDialer(options, Number(flags.latency)),
);
process.on("SIGTERM", () => void worker.close().then(() => process.exit()));
