import { requiresOpenssh } from "../config/keywords.ts";
import type { Endpoint } from "../endpoint/endpoint.ts";
import { readKnownHostsFiles } from "../host-keys/policy.ts";
import { listUnsupportedAlgorithms } from "./algorithms.ts";

/** Lists the features that the endpoint requires and ssh2 does not support. */
export function listUnsupportedFeatures({
  settings,
  identities,
  hostKeys,
  methods,
  password,
}: Endpoint): string[] {
  const trustsAuthority =
    hostKeys.checking !== "off" &&
    readKnownHostsFiles(hostKeys).some((file) => file.hasCertificateAuthority(hostKeys.name));
  const hasMethod = methods.some((method) =>
    ["publickey", "password", "keyboard-interactive"].includes(method),
  );
  return [
    ...identities.opensshOnly,
    ...(trustsAuthority ? ["host certificates"] : []),
    ...(hasMethod ? [] : ["any of the PreferredAuthentications"]),
    // ssh2 encodes the response to a keyboard-interactive prompt as UTF-8.
    ...(password?.isWellFormed() === false ? ["passwords that are not UTF-8"] : []),
    ...listUnsupportedAlgorithms(settings),
    ...settings
      .list()
      .filter(requiresOpenssh)
      .map(({ keyword, name }) => (keyword === "certificatefile" ? "certificates" : name)),
  ];
}
