import type { FastifyBaseLogger } from "fastify";
import type { InventoryOptions, LoginOptions } from "#controller/api/options";
import type { InternalFleet, InternalSavedJobs } from "#controller/operations";
import type { OidcOptions } from "../access/oidc.ts";
import type { Tokens } from "../access/token-source.ts";

export interface DashboardOptions {
  fleet: InternalFleet;
  bind: string;
  port: number;
  /** Names that a `Host` header may hold, beyond `localhost` and the address that was connected to. */
  allowedHosts: string[];
  tokens: Tokens;
  oidc?: OidcOptions;
  /** Inventory sources, as for `-i`, by the name that requests use. */
  inventories: ReadonlyMap<string, string>;
  /** Options that apply to every submitted run, and that a request cannot set. */
  launchDefaults: InventoryOptions & LoginOptions;
  jobs?: InternalSavedJobs;
  /** Where the built page is. */
  pageDirectory: string;
  log: FastifyBaseLogger;
}
