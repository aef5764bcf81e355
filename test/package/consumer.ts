// Type-checked against the installed package, and never run.
import { connect, type HostState, HostwaveError, type RunEvent, startWorker } from "hostwave";

const redis = "redis://127.0.0.1";
const signal = AbortSignal.timeout(1000);

await using fleet = await connect({ redis });
await using worker = await startWorker({ redis, concurrency: 64 });
worker.resize(8);

const run = await fleet.launch({ inventory: "hosts", pattern: "web", module: "shell", args: "make" });
for await (const event of run.events({ signal })) {
  event satisfies RunEvent;
  if (event.type === "started") event.worker satisfies string;
  // @ts-expect-error Only a host's events name a host.
  event.host;
}
const { contacted } = await (await fleet.getRun(run.id)).poll();
contacted.web1?.state satisfies HostState | undefined;
await run.wait({ timeout: 5, signal }).catch((error) => error instanceof HostwaveError && error.code);

// @ts-expect-error A run needs a pattern.
await fleet.launch({ module: "ping" });
// @ts-expect-error There is no such state.
await run.results({ states: ["green"] });
