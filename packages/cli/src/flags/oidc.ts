import { type Command, InvalidArgumentError } from "commander";
import { UsageError } from "#core/errors";
import { type Role, roles } from "#core/model/user";
import type { OidcOptions } from "#dashboard/access/oidc";
import { parseNonEmpty } from "./values.ts";

export interface OidcFlags {
  oidcIssuer?: URL;
  oidcClientId?: string;
  oidcRole?: [string, Role][];
  oidcScope: string;
  oidcGroupsClaim: string;
  oidcNameClaim: string;
}

export function addOidcFlags(command: Command): Command {
  return command
    .optionsGroup("Signing in through OpenID Connect (secret: HOSTWAVE_OIDC_CLIENT_SECRET):")
    .option("--oidc-issuer <url>", "the provider", parseIssuerUrl)
    .option("--oidc-client-id <id>", "this server's id there", parseNonEmpty)
    .option("--oidc-role <group=role>", "the role of a group's members; may be repeated", collectGroupRoles)
    .option("--oidc-scope <scopes>", "what to ask the provider for", parseNonEmpty, "openid email profile")
    .option("--oidc-groups-claim <name>", "the claim that lists a user's groups", parseNonEmpty, "groups")
    .option("--oidc-name-claim <name>", "the claim that names a user", parseNonEmpty, "email");
}

export function toOidcOptions(flags: OidcFlags): OidcOptions | undefined {
  const { oidcIssuer: issuer, oidcClientId: clientId, oidcRole } = flags;
  if (!issuer && !clientId && !oidcRole) return undefined;
  if (!issuer || !clientId || !oidcRole)
    throw new UsageError("OpenID Connect needs all of --oidc-issuer, --oidc-client-id and --oidc-role.");
  return {
    issuer,
    clientId,
    clientSecret: process.env.HOSTWAVE_OIDC_CLIENT_SECRET || undefined,
    roles: oidcRole,
    scope: flags.oidcScope,
    groupsClaim: flags.oidcGroupsClaim,
    nameClaim: flags.oidcNameClaim,
  };
}

function parseIssuerUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isLoopback = ["localhost", "127.0.0.1", "[::1]"].includes(url?.hostname ?? "");
  if (url?.protocol === "https:" || (url?.protocol === "http:" && isLoopback)) return url;
  throw new InvalidArgumentError("Give an https URL. Plain http will do only on loopback.");
}

function collectGroupRoles(text: string, previous: [string, Role][] = []): [string, Role][] {
  const [, group, roleName] = /^(.+)=(\w+)$/.exec(text) ?? [];
  const role = roles.find((candidate) => candidate === roleName);
  if (group && role) return [...previous, [group, role]];
  throw new InvalidArgumentError(`Give GROUP=ROLE, where the role is one of ${roles.join(", ")}.`);
}
