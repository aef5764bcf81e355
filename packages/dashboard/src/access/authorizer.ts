import type { FastifyRequest } from "fastify";
import type { InternalFleet } from "#controller/operations";
import { isAllowed, type User } from "#core/model/user";
import { HttpError } from "../http/errors.ts";

/** The keys of a saved job that list users and groups. */
export type Permission = "starters" | "approvers";
type PermissionLists = Partial<Record<Permission, string[]>>;

/**
 * Authorization: any user may read, admins may change anything, and operators may do what a saved job allows
 * them.
 */
export class Authorizer {
  readonly #fleet: InternalFleet;
  readonly #findJob: (name: string) => PermissionLists | undefined;

  constructor(fleet: InternalFleet, findJob: (name: string) => PermissionLists | undefined) {
    this.#fleet = fleet;
    this.#findJob = findJob;
  }

  async check({ method, person, params, routeOptions }: FastifyRequest): Promise<void> {
    if (method === "GET" || method === "HEAD" || person.role === "admin") return;
    if (person.role === "viewer") {
      const message = "A change needs the token of an operator or an admin, in the Authorization header.";
      throw new HttpError(403, "read_only", message);
    }
    const { right } = routeOptions.config;
    if (!right) throw new HttpError(403, "forbidden", "Only an admin may do this.");
    const { job, run } = params as { job?: string; run?: string };
    const name = run === undefined ? job : await this.#findSavedJobName(run);
    if (name === undefined)
      throw new HttpError(403, "forbidden", "This run is not a saved job's, so only an admin may change it.");
    if (this.getPermissions(person, name)[right]) return;
    const message = `${person.name} is not among the ${right} of the job ${JSON.stringify(name)}.`;
    throw new HttpError(403, "forbidden", message);
  }

  /** Uses the current jobs file, so that removing a user from a list takes effect immediately. */
  getPermissions(person: User, job: string | undefined): Record<Permission, boolean> {
    const { starters, approvers } = (job !== undefined && this.#findJob(job)) || {};
    return { starters: isAllowed(person, starters), approvers: isAllowed(person, approvers) };
  }

  async #findSavedJobName(reference: string): Promise<string | undefined> {
    return this.#fleet.operations.readSavedJobName((await this.#fleet.getRun(reference)).id);
  }
}
