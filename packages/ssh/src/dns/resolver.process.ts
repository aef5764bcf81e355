// The entry point of the process that calls getaddrinfo for a `NameResolver`.
import { ADDRCONFIG, lookup } from "node:dns";
import type { LookupRequest, LookupResponse } from "./protocol.ts";

process.on("message", ({ id, host, family }: LookupRequest) => {
  // These are the options that `net.connect` would use.
  lookup(host, { family, hints: family ? 0 : ADDRCONFIG, all: true }, (error, addresses) => {
    const response: LookupResponse = error
      ? { id, code: error.code, message: error.message }
      : { id, addresses };
    process.send?.(response);
  });
});
// `process.exit` would wait for every getaddrinfo call to return.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
