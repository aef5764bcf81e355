import { z } from "zod";
import type { Authorizer } from "../access/authorizer.ts";
import { text } from "../http/request-schemas.ts";
import { me } from "./response-schemas.ts";
import type { Routes } from "./validation.ts";

export function registerUserRoutes(routes: Routes, authorizer: Authorizer): void {
  routes.get(
    "/me",
    {
      schema: {
        operationId: "getMe",
        summary: "Read the token's user and their permissions",
        querystring: z.strictObject({ job: text.optional().describe("A saved job's name") }),
        response: { 200: me },
      },
    },
    async ({ person, query }) => {
      const { starters, approvers } = authorizer.getPermissions(person, query.job);
      return { ...person, mayStart: starters, mayApprove: approvers };
    },
  );
}
