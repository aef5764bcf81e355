import { parseCookie, stringifySetCookie } from "cookie";
import type { FastifyRequest } from "fastify";
import { deriveSessionKey } from "#store/fleet/tokens";

const THIRTY_DAYS = 30 * 86_400;

/**
 * `signed-out` is set by the page, which cannot remove the session's cookie while the server is down.
 * `browser` grants nothing, and tells apart browsers that share a token.
 */
type Purpose = "" | "-signed-out" | "-oidc" | "-browser";

export interface Credential {
  sessionKey: string;
  /** A cookie allows only reading. */
  isCookie: boolean;
}

export function readCredential(request: FastifyRequest): Credential | undefined {
  // An authenticating proxy may set the header with another scheme.
  const [, token] = /^Bearer +(\S+)$/i.exec(request.headers.authorization ?? "") ?? [];
  if (token !== undefined) return { sessionKey: deriveSessionKey(token), isCookie: false };
  const sessionKey = readCookie(request, "");
  return sessionKey && !readCookie(request, "-signed-out") ? { sessionKey, isCookie: true } : undefined;
}

/** The `Set-Cookie` values that begin a session with that token, or end it if there is none. */
export function buildSessionCookies(request: FastifyRequest, token?: string): string[] {
  return [
    serializeCookie(request, "", token === undefined ? "" : deriveSessionKey(token), THIRTY_DAYS),
    serializeCookie(request, "-signed-out", ""),
    serializeCookie(request, "-browser", readCookie(request, "-browser") ?? crypto.randomUUID(), THIRTY_DAYS),
  ];
}

export function readCookie(request: FastifyRequest, purpose: Purpose): string | undefined {
  return parseCookie(request.headers.cookie ?? "")[getCookieName(request, purpose)];
}

/** A `Set-Cookie` value. An empty value removes the cookie. */
export function serializeCookie(
  request: FastifyRequest,
  purpose: Purpose,
  value: string,
  seconds = 0,
): string {
  return stringifySetCookie({
    name: getCookieName(request, purpose),
    value,
    path: "/",
    maxAge: value === "" ? 0 : seconds,
    httpOnly: true,
    // Lax lets a link to a run open from a chat or an alert.
    sameSite: "lax",
    secure: isSecure(request),
  });
}

export function isSecure({ headers }: FastifyRequest): boolean {
  return headers["x-forwarded-proto"] === "https";
}

/** Two dashboards on one machine, or two tunnels to it, must not sign each other out. */
function getCookieName({ host }: FastifyRequest, purpose: Purpose): string {
  return `hostwave${/:(\d+)$/.exec(host)?.[1] ?? ""}${purpose}`;
}
