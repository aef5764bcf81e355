// The entry point of the local stack's background process. Only `client.ts` starts it.
import { configureV8 } from "#core/v8";
import { Daemon, type DaemonOptions } from "./daemon.ts";

// A log that cannot be written, as on a full disk, must not end the runs.
process.stderr.on("error", () => {});

setTimeout(configureV8, 1000).unref();
const daemon = new Daemon(JSON.parse(String(process.argv[2])) as DaemonOptions);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => daemon.shutDown());
await daemon.run();
process.exit(0);
