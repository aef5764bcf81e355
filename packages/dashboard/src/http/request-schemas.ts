import type { FastifyRequest } from "fastify";
import { z } from "zod";
import { splitPattern } from "#ansible/inventory/model/pattern";
import { hostStates } from "#core/model/outcome";

export const text = z.string().min(1).max(1000);
export const flag = z.stringbool().optional();

export const runPath = z.object({ run: text.describe("A run's id, or a unique prefix of one") });
export const hostPath = runPath.extend({ host: text.describe("The host's name in the inventory") });

export function createPageSizeSchema(defaultSize: number, maxSize: number): z.ZodDefault<z.ZodCoercedNumber> {
  return z.coerce.number().int().min(1).max(maxSize).default(defaultSize);
}

/** In a limit, `@` would have the server read a file. */
export const pattern = z
  .string()
  .min(1)
  .max(100_000)
  .refine(
    (value) => !splitPattern(value).some((term) => term.startsWith("@")),
    "A pattern cannot name a file with @",
  );

export const parameterValues = z
  .record(text, z.union([z.string(), z.number(), z.boolean()]))
  .optional()
  .describe("Values of the saved job's declared parameters");

export const hostFilter = z.strictObject({
  state: z
    .string()
    .transform((list) => list.split(","))
    .pipe(z.array(z.enum(hostStates)))
    .optional()
    .describe("States, with commas between"),
  name: z
    .string()
    .min(1)
    .max(10_000)
    .optional()
    .describe("Part of the host's name, in any case, or a list such as `db1,web[01-04]`"),
  grep: text.optional().describe("Plain text in its stdout, stderr or error, in any case"),
});
export type Filter = z.output<typeof hostFilter>;

/** Returns the user name that the run's events and the audit log record for a change. */
export function getActor({ person }: FastifyRequest): string {
  return person.name;
}

/** Compiles `grep` to a case-insensitive literal pattern. */
export function compileGrep({ grep }: Pick<Filter, "grep">): RegExp | undefined {
  return grep === undefined ? undefined : new RegExp(RegExp.escape(grep), "i");
}
