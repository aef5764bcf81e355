import type { AddressInfo } from "node:net";
import { join } from "node:path";
import Fastify, { LogController } from "fastify";
import { getErrorMessage, HostwaveError } from "#core/errors";
import { Authenticator } from "./access/authenticator.ts";
import { Authorizer } from "./access/authorizer.ts";
import { registerAuthGuard } from "./access/guard.ts";
import { registerSignInRoutes } from "./access/sign-in.ts";
import { registerApi } from "./api/api.ts";
import type { DashboardOptions } from "./api/options.ts";
import { registerQueueBoard } from "./board/board.ts";
import { createErrorHandler, throwNotFound } from "./http/errors.ts";
import { registerPageRoutes } from "./http/page.ts";
import { loadStandalonePage } from "./http/standalone-page.ts";
import { createRedisCheck, registerHealthRoutes } from "./operations/health.ts";
import { registerMetricsRoute } from "./operations/metrics.ts";

const BODY_LIMIT = 256 * 1024;
const MAX_HOST_NAME_LENGTH = 2000;

export interface Dashboard {
  /** With port 0, this has the one that the system chose. */
  address: AddressInfo;
  close(): Promise<void>;
}

/** Serves the page, the API, the queue board and metrics. Closing it leaves the fleet open. */
export async function startDashboard(options: DashboardOptions): Promise<Dashboard> {
  const { fleet, tokens, bind, port, pageDirectory } = options;
  const handleError = createErrorHandler(loadStandalonePage(join(pageDirectory, "error.html")));
  const app = Fastify({
    loggerInstance: options.log,
    // A sign-in URL contains a token, so requests are not logged.
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: BODY_LIMIT,
    requestTimeout: 30_000,
    // An event stream would hold up closing for as long as its run lasts.
    forceCloseConnections: true,
    routerOptions: { maxParamLength: MAX_HOST_NAME_LENGTH },
    frameworkErrors: handleError,
  });
  const checkRedis = createRedisCheck(fleet);

  app.setErrorHandler(handleError).setNotFoundHandler(throwNotFound);
  app.removeContentTypeParser("text/plain");
  const authenticator = new Authenticator(tokens, fleet.operations.tokens, checkRedis);
  const authorizer = new Authorizer(fleet, (job) =>
    options.jobs?.definitions().find(({ name }) => name === job),
  );
  const showSignIn = registerSignInRoutes(app, authenticator, pageDirectory, options.oidc);
  registerAuthGuard(app, {
    authenticator,
    authorizer,
    hostNames: [bind, ...options.allowedHosts],
    showSignIn,
  });
  registerHealthRoutes(app, checkRedis);
  registerMetricsRoute(app, fleet, checkRedis, options.jobs);
  await registerPageRoutes(app, pageDirectory);
  await registerQueueBoard(app, fleet, checkRedis);
  await app.register(registerApi, { ...options, checkRedis, authorizer, prefix: "/api/v1" });

  try {
    await app.listen({ host: bind, port });
  } catch (cause) {
    await app.close();
    const message = `Cannot listen on ${bind}, port ${port} (${getErrorMessage(cause)}).`;
    throw new HostwaveError("cannot_listen", `${message} Choose another with --bind or --port.`, { cause });
  }
  return { address: app.server.address() as AddressInfo, close: () => app.close() };
}
