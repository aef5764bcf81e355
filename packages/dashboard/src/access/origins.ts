import type { FastifyRequest } from "fastify";
import { HttpError } from "../http/errors.ts";

const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"];

/** Prevents DNS rebinding. Any port is accepted, so that tunnels work. */
export function checkHost(request: FastifyRequest, hostNames: string[]): void {
  const [, bracketed, unbracketed] = /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::\d+)?$/i.exec(request.host) ?? [];
  const name = (bracketed ?? unbracketed)?.toLowerCase();
  const connectedTo = request.socket.localAddress?.replace(/^::ffff:/, "");
  const known = [...LOOPBACK_NAMES, connectedTo, ...hostNames.map((host) => host.toLowerCase())];
  if (name !== undefined && known.includes(name)) return;
  const advice = `If it should, start it with --allow-host ${name ?? "NAME"}.`;
  throw new HttpError(403, "foreign_host", `This server does not accept that Host header. ${advice}`);
}

/**
 * Rejects cross-origin requests other than top-level navigation. Another port on this machine is another
 * origin.
 */
export function checkOrigin({ method, host, headers }: FastifyRequest): void {
  const { origin, "sec-fetch-site": site = "none", "sec-fetch-dest": destination } = headers;
  const ownOrigin = origin === undefined || origin === `http://${host}` || origin === `https://${host}`;
  const followsLink = method === "GET" && destination === "document";
  if (ownOrigin && (site === "same-origin" || site === "none" || followsLink)) return;
  const advice = "If a proxy stands in front of the dashboard, have it pass the Host header unchanged.";
  throw new HttpError(403, "cross_site", `Requests from other sites are refused. ${advice}`);
}
