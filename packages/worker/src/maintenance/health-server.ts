import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { getErrorMessage, HostwaveError } from "#core/errors";

export interface HealthAddress {
  host: string;
  port: number;
}

/** `/healthz` returns 200 while the process is responsive. `/readyz` returns 200 only while it can accept jobs. */
export async function serveHealth({ host, port }: HealthAddress, isReady: () => boolean): Promise<Server> {
  const server = createServer(({ url }, response) => {
    const status = url === "/healthz" ? 200 : url === "/readyz" ? (isReady() ? 200 : 503) : 404;
    response.writeHead(status, { "content-type": "application/json", connection: "close" });
    response.end(JSON.stringify({ ok: status === 200 }));
  });
  await once(server.listen(port, host), "listening").catch((error) => {
    throw new HostwaveError(
      "cannot_listen",
      `cannot serve health checks (${getErrorMessage(error)}). Choose another --health port.`,
    );
  });
  return server;
}
