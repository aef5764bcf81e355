import { createHmac, randomBytes } from "node:crypto";
import { readKnownHostsFiles } from "../host-keys/policy.ts";
import type { Endpoint } from "./endpoint.ts";

// With an unsalted hash, a logged route key would allow offline guessing of the password.
const salt = randomBytes(32);

/** Returns a key that is equal only for endpoints whose connections are interchangeable. */
export function computeRouteKey(endpoint: Endpoint, program: string | undefined): string {
  const { hostKeys, settings, config } = endpoint;
  const runsPrograms = program !== undefined || endpoint.proxyCommand !== undefined;
  const keyParts = [
    program && [program, endpoint.alias, config.files],
    runsPrograms && config.local.digest,
    endpoint.jump && computeRouteKey(endpoint.jump, program),
    endpoint.proxyCommand,
    endpoint.keys,
    endpoint.identities.digests,
    endpoint.password,
    endpoint.forwardAgent,
    endpoint.sendEnv,
    hostKeys,
    readKnownHostsFiles(hostKeys).map(({ revision }) => revision),
    settings.list().map(({ keyword, text }) => `${keyword} ${text}`),
  ];
  const digest = createHmac("sha256", salt).update(JSON.stringify(keyParts)).digest("base64url");
  return `${endpoint.user}@${endpoint.hostPort}#${digest.slice(0, 22)}`;
}
