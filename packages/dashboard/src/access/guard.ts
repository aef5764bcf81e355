import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { SHARED_TOKEN_USER, type User } from "#core/model/user";
import { acceptsHtml, HttpError } from "../http/errors.ts";
import { securityHeaders } from "../http/security-headers.ts";
import type { Authenticator } from "./authenticator.ts";
import type { Authorizer, Permission } from "./authorizer.ts";
import { readCredential } from "./cookie.ts";
import { checkHost, checkOrigin } from "./origins.ts";
import type { ShowSignIn } from "./sign-in.ts";

declare module "fastify" {
  interface FastifyContextConfig {
    /** The route needs no token. */
    open?: boolean;
    /**
     * The list in the route's saved job that names the operators who may call it. If unset, only admins may.
     */
    right?: Permission;
  }
  interface FastifyRequest {
    person: User;
  }
}

const RECHECK_MILLIS = 500;

interface GuardOptions {
  authenticator: Authenticator;
  authorizer: Authorizer;
  hostNames: string[];
  showSignIn: ShowSignIn;
}

/**
 * Authenticates and authorizes every request before its body is read. A route requires a token unless it is
 * marked public.
 */
export function registerAuthGuard(
  app: FastifyInstance,
  { authenticator, authorizer, hostNames, showSignIn }: GuardOptions,
): void {
  app.decorateRequest("person");
  app.addHook("onRequest", async (request, reply) => {
    reply.headers(securityHeaders);
    checkHost(request, hostNames);
    checkOrigin(request);
    const { open, streams } = request.routeOptions.config;
    if (open) return;

    const credential = readCredential(request);
    const person = credential && (await authenticator.find(credential.sessionKey, request));
    if (!person) {
      reply.code(401).header("www-authenticate", "Bearer");
      if (acceptsHtml(request)) return showSignIn(reply, request.url);
      const advice = "Open the link that `hostwave serve` printed, or send `Authorization: Bearer TOKEN`.";
      throw new HttpError(401, "unauthorized", `This needs a valid token. ${advice}`);
    }
    request.person = credential.isCookie ? { ...person, role: "viewer" } : person;
    await authorizer.check(request);
    if (streams && !person.name.startsWith(SHARED_TOKEN_USER))
      endWhenRevoked(reply, request, () => authenticator.find(credential.sessionKey, request));
  });
}

function endWhenRevoked(
  { raw }: FastifyReply,
  { log }: FastifyRequest,
  findUser: () => Promise<unknown>,
): void {
  // While Redis is unavailable, no token can be revoked and a stream has nothing to send, so errors are only
  // logged.
  const recheck = (): Promise<unknown> =>
    findUser().then(
      (person) => person ?? raw.destroy(),
      (error) => log.debug({ err: error }, "cannot check a token"),
    );
  const timer = setInterval(
    () => (raw.destroyed ? clearInterval(timer) : void recheck()),
    RECHECK_MILLIS,
  ).unref();
  raw.once("close", () => clearInterval(timer));
}
