import { join } from "node:path";
import type { FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import type { User } from "#core/model/user";
import { deriveSessionKey } from "#store/fleet/tokens";
import { HttpError } from "../http/errors.ts";
import { loadStandalonePage } from "../http/standalone-page.ts";
import type { Authenticator } from "./authenticator.ts";
import { trackBrowserStreams } from "./browser-streams.ts";
import { buildSessionCookies, readCookie, readCredential, serializeCookie } from "./cookie.ts";
import { CALLBACK_PATH, type OidcAttempt, type OidcOptions, OidcProvider } from "./oidc.ts";

/** Responds with the sign-in form, which redirects to `next` on success. */
export type ShowSignIn = (reply: FastifyReply, next: string, notice?: string) => FastifyReply;

const OPEN = { config: { open: true } };
/** Matches a same-origin path. Browsers parse a leading `//` or `/\` as the start of another host. */
const LOCAL_PATH = /^\/(?![/\\])[!-"$-~]*$/;
const ATTEMPT_SECONDS = 600;
/**
 * The session's lifetime. The provider is not queried during it, so a group change can take this long to
 * apply.
 */
const SIGN_IN_SECONDS = 12 * 3600;

export function registerSignInRoutes(
  app: FastifyInstance,
  authenticator: Authenticator,
  pageDirectory: string,
  oidc?: OidcOptions,
): ShowSignIn {
  const provider = oidc && new OidcProvider(oidc);
  const closeBrowserStreams = trackBrowserStreams(app);
  const form = loadStandalonePage(join(pageDirectory, "sign-in.html"));
  const show: ShowSignIn = (reply, next, notice = "") =>
    form(reply, { notice, next: encodeURIComponent(next), provider: provider?.name ?? "" });

  async function handleTokenSignIn(request: FastifyRequest, reply: FastifyReply): Promise<FastifyReply> {
    const query = getQuery(request);
    const token = (request.body instanceof URLSearchParams ? request.body : query).get("token")?.trim();
    const next = getRedirectPath(query);
    if (token === undefined) return show(reply, next);
    const person = await authenticator.find(deriveSessionKey(token), request);
    if (person) return redirectWithSession(reply, token, person, next);
    return show(reply.code(401), next, "That token is not this server's, or it has expired or been revoked.");
  }

  // Only these routes read a form: the API takes JSON, which no other site's form can send.
  void app.register(async (forms) => {
    forms.addContentTypeParser(
      "application/x-www-form-urlencoded",
      { parseAs: "string" },
      async (_: FastifyRequest, body: string) => new URLSearchParams(body),
    );
    forms.get("/sign-in", OPEN, handleTokenSignIn);
    forms.post("/sign-in", OPEN, handleTokenSignIn);
    forms.post("/sign-out", OPEN, async (request, reply) => {
      const credential = readCredential(request);
      reply.header("set-cookie", buildSessionCookies(request));
      closeBrowserStreams(request);
      if (credential) await authenticator.signOut(credential.sessionKey);
      return reply.redirect("/sign-in", 303);
    });
    if (provider) registerOidcRoutes(forms, provider, authenticator, show);
  });
  return show;
}

function registerOidcRoutes(
  app: FastifyInstance,
  provider: OidcProvider,
  authenticator: Authenticator,
  show: ShowSignIn,
): void {
  app.setErrorHandler((error, _, reply) => {
    if (!(error instanceof HttpError) || error.code === "foreign_host" || error.code === "cross_site")
      throw error;
    return show(reply.code(error.status), "/", error.message);
  });
  app.get("/sign-in/oidc", OPEN, async (request, reply) => {
    const { url, attempt } = await provider.startSignIn(request);
    const attemptState = new URLSearchParams({
      ...attempt,
      next: getRedirectPath(getQuery(request)),
    }).toString();
    return reply
      .header("set-cookie", serializeCookie(request, "-oidc", attemptState, ATTEMPT_SECONDS))
      .redirect(url, 303);
  });
  app.get(CALLBACK_PATH, OPEN, async (request, reply) => {
    const attemptState = new URLSearchParams(readCookie(request, "-oidc"));
    const { state, nonce, verifier }: Partial<OidcAttempt> = Object.fromEntries(attemptState);
    reply.header("set-cookie", serializeCookie(request, "-oidc", ""));
    if (!state || !nonce || !verifier)
      throw new HttpError(401, "sign_in_failed", "This sign-in took too long, or began in another browser.");
    const person = await provider.completeSignIn(request, { state, nonce, verifier });
    return redirectWithSession(
      reply,
      await authenticator.signIn(person, provider.name, SIGN_IN_SECONDS),
      person,
      getRedirectPath(attemptState),
    );
  });
}

/** The page takes the token from the fragment, which is sent to no server. */
function redirectWithSession(reply: FastifyReply, token: string, { role }: User, next: string): FastifyReply {
  const fragment = new URLSearchParams({
    token,
    ...(role === "viewer" && { role }),
    ...(next !== "/" && { next }),
  });
  return reply.header("set-cookie", buildSessionCookies(reply.request, token)).redirect(`/#${fragment}`, 303);
}

function getQuery({ query }: FastifyRequest): URLSearchParams {
  return new URLSearchParams(query as Record<string, string>);
}

function getRedirectPath(parameters: URLSearchParams): string {
  const requested = parameters.get("next") ?? "";
  return LOCAL_PATH.test(requested) ? requested : "/";
}
