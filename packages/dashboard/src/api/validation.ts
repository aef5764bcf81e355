import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { FastifyBaseLogger, FastifyInstance } from "fastify";
import type { ZodTypeProvider } from "fastify-type-provider-zod";
import type { z } from "zod";
import { HttpError } from "../http/errors.ts";
import { failure } from "./response-schemas.ts";

export type Routes = FastifyInstance<
  Server,
  IncomingMessage,
  ServerResponse,
  FastifyBaseLogger,
  ZodTypeProvider
>;

const PARTS: Record<string, string> = { querystring: "query", params: "path" };

/** Makes a route's schemas check its requests, type its handler and describe it in the OpenAPI document. */
export function enableValidation(app: FastifyInstance): Routes {
  app.setValidatorCompiler<z.ZodType>(({ schema, httpPart = "" }) => (data) => {
    // An action with no options needs no body.
    const { data: value, error } = schema.safeParse(data ?? {});
    if (!error) return { value };
    const messages = error.issues.map(({ path, message }) =>
      [path.join("."), message].filter(Boolean).join(": "),
    );
    const part = PARTS[httpPart] ?? httpPart;
    return { error: new HttpError(400, "bad_request", `The ${part} is not valid. ${messages.join("; ")}`) };
  });
  // Responses are type-checked at compile time only, because validating 50,000 hosts at run time is slow.
  app.setSerializerCompiler(() => (data) => JSON.stringify(data));
  app.addHook("onRoute", ({ schema }) => {
    if (schema?.response) Object.assign(schema.response, { "4xx": failure, 503: failure });
  });
  return app.withTypeProvider<ZodTypeProvider>();
}
