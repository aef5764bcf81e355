import type { FastifyRequest } from "fastify";
import * as client from "openid-client";
import { getErrorMessage } from "#core/errors";
import { type Role, roles, SHARED_TOKEN_USER, type User } from "#core/model/user";
import { HttpError } from "../http/errors.ts";
import { isSecure } from "./cookie.ts";

export const CALLBACK_PATH = "/sign-in/oidc/callback";
const TIMEOUT_SECONDS = 10;

export interface OidcOptions {
  issuer: URL;
  clientId: string;
  /** Left out for a public client. */
  clientSecret?: string;
  /** Pairs of a group and its members' role. A user gets the highest role that applies. */
  roles: [string, Role][];
  scope: string;
  groupsClaim: string;
  nameClaim: string;
}

/** Stored in a cookie during the redirect to the provider, to bind the callback to the same browser. */
export interface OidcAttempt {
  state: string;
  nonce: string;
  verifier: string;
}

/** The authorization code flow, with PKCE. */
export class OidcProvider {
  readonly #options: OidcOptions;
  #configuration: client.Configuration | undefined;

  constructor(options: OidcOptions) {
    this.#options = options;
  }

  get name(): string {
    return this.#options.issuer.host;
  }

  async startSignIn(request: FastifyRequest): Promise<{ url: string; attempt: OidcAttempt }> {
    const [state, nonce, verifier] = [
      client.randomState(),
      client.randomNonce(),
      client.randomPKCECodeVerifier(),
    ];
    const url = client.buildAuthorizationUrl(await this.#discover(), {
      redirect_uri: getRequestOrigin(request) + CALLBACK_PATH,
      scope: this.#options.scope,
      code_challenge: await client.calculatePKCECodeChallenge(verifier),
      code_challenge_method: "S256",
      state,
      nonce,
    });
    return { url: url.href, attempt: { state, nonce, verifier } };
  }

  async completeSignIn(request: FastifyRequest, attempt: OidcAttempt): Promise<User> {
    const claims = await this.#fetchClaims(new URL(request.url, getRequestOrigin(request)), attempt).catch(
      (error) => {
        const reason = error.error_description ?? error.error ?? getErrorMessage(error);
        throw new HttpError(401, "sign_in_failed", `${this.name} did not sign you in: ${reason}`);
      },
    );
    return parseUserClaims(claims, this.#options);
  }

  async #fetchClaims(url: URL, { state, nonce, verifier }: OidcAttempt): Promise<Record<string, unknown>> {
    const configuration = await this.#discover();
    const checks = { pkceCodeVerifier: verifier, expectedState: state, expectedNonce: nonce };
    const tokens = await client.authorizationCodeGrant(configuration, url, checks);
    const claims = tokens.claims() as client.IDToken;
    const { groupsClaim, nameClaim } = this.#options;
    // Some providers put these claims in the ID token, and others only in the UserInfo response.
    if (groupsClaim in claims && nameClaim in claims) return claims;
    return { ...(await client.fetchUserInfo(configuration, tokens.access_token, claims.sub)), ...claims };
  }

  /**
   * Discovery runs at the first sign-in, so that a provider outage does not stop the server and its schedules
   * from starting.
   */
  async #discover(): Promise<client.Configuration> {
    const { issuer, clientId, clientSecret } = this.#options;
    const execute = issuer.protocol === "http:" ? [client.allowInsecureRequests] : [];
    const login = clientSecret ? client.ClientSecretBasic(clientSecret) : client.None();
    this.#configuration ??= await client
      .discovery(issuer, clientId, undefined, login, { execute, timeout: TIMEOUT_SECONDS })
      .catch((error) => {
        const message = `Cannot use the provider at ${issuer} (${getErrorMessage(error)}).`;
        throw new HttpError(502, "provider_unavailable", `${message} Check --oidc-issuer, or use a token.`);
      });
    return this.#configuration;
  }
}

function parseUserClaims(claims: Record<string, unknown>, options: OidcOptions): User {
  const { nameClaim, groupsClaim } = options;
  const throwForbidden = (message: string): never => {
    throw new HttpError(403, "forbidden", message);
  };
  const name = claims[nameClaim];
  if (typeof name !== "string" || name === "" || name.startsWith(SHARED_TOKEN_USER))
    return throwForbidden(
      `The provider gave no usable "${nameClaim}" claim. Check --oidc-scope and --oidc-name-claim.`,
    );
  if (nameClaim === "email" && String(claims.email_verified) === "false")
    return throwForbidden(`The provider has not verified the address ${name}.`);
  const groups = [claims[groupsClaim]].flat().filter((group) => typeof group === "string");
  const grantedRoles = options.roles.filter(([group]) => groups.includes(group)).map(([, role]) => role);
  const role = roles.findLast((candidate) => grantedRoles.includes(candidate));
  return role
    ? { name, role, groups }
    : throwForbidden(`${name} is in no group that --oidc-role gives a role.`);
}

function getRequestOrigin(request: FastifyRequest): string {
  return `${isSecure(request) ? "https" : "http"}://${request.host}`;
}
