import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import { HostwaveError } from "#core/errors";
import type { SendPage } from "./standalone-page.ts";

/** An error of the server's own, which knows its HTTP status. */
export class HttpError extends HostwaveError {
  readonly status: number;
  /** Additional fields of the error response. */
  readonly details: object;

  constructor(status: number, code: string, message: string, details = {}) {
    super(code, message);
    this.details = details;
    this.status = status;
  }
}

/** HTTP statuses for the library's error codes. Any other means a valid request that the fleet cannot carry out. */
const STATUSES: Record<string, number> = {
  bad_usage: 400,
  bad_cursor: 400,
  bad_pattern: 400,
  own_run: 403,
  job_not_found: 404,
  run_not_found: 404,
  host_not_found: 404,
  worker_not_found: 404,
  run_finished: 409,
  needs_approval: 409,
  not_awaiting_approval: 409,
  idempotency_conflict: 409,
  retry_conflict: 409,
  job_changed: 409,
  preview_changed: 409,
  redis_auth: 503,
  redis_error: 503,
  redis_full: 503,
  redis_unavailable: 503,
  redis_unreplicated: 503,
};

/** Our error codes for Fastify's errors, by status. Any other is `bad_request`. */
const CODES: Record<number, string> = { 413: "too_large", 414: "too_large", 415: "not_json" };

/** Whether the request is a browser navigation. */
export function acceptsHtml({ method, headers }: FastifyRequest): boolean {
  return (method === "GET" || method === "HEAD") && Boolean(headers.accept?.includes("text/html"));
}

/** Creates an error handler that responds with HTML to browser navigations, and otherwise with JSON. */
export function createErrorHandler(
  sendPage: SendPage,
): (error: FastifyError, request: FastifyRequest, reply: FastifyReply) => void {
  return (error, request, reply) => {
    const { status, code, message, details } = toHttpError(error);
    if (status === 500) request.log.error({ err: error, route: request.routeOptions.url }, "request failed");
    if (status === 503) reply.header("retry-after", 2);
    reply.code(status);
    if (!acceptsHtml(request))
      return void reply.type("application/json").send({ error: { code, message, ...details } });
    const title = status === 404 ? "Not found" : "This cannot be shown";
    void sendPage(reply, {
      ...((details as { link?: object } | undefined)?.link ?? { href: "/", text: "See all runs" }),
      title,
      message: code === "not_found" ? "There is no page at this address." : message,
    });
  };
}

export function throwNotFound(): never {
  throw new HttpError(
    404,
    "not_found",
    "There is no such route. /api/v1/openapi.json lists those of the API.",
  );
}

function toHttpError(error: FastifyError): HttpError {
  if (error instanceof HttpError) return error;
  const { code, message, statusCode: status = 500 } = error;
  if (error instanceof HostwaveError) return new HttpError(STATUSES[code] ?? 422, code, message);
  if (status >= 400 && status < 500) return new HttpError(status, CODES[status] ?? "bad_request", message);
  return new HttpError(500, "internal_error", "The server failed. Its log says why.");
}
