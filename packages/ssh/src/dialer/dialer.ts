import type { Connection, Origin } from "#core/model/target";
import { getPersistSeconds } from "../config/settings.ts";
import { createLocalNotAllowedError, createNeedsOpensshError } from "../connect-errors.ts";
import { Connector } from "../connector/connector.ts";
import { NameResolver } from "../dns/name-resolver.ts";
import { type Endpoint, listHops } from "../endpoint/endpoint.ts";
import { checkForOpenssh } from "../endpoint/local-execution-checks.ts";
import { resolveEndpoint } from "../endpoint/resolve.ts";
import { computeRouteKey } from "../endpoint/route-key.ts";
import { KeyedSemaphore } from "../keyed-semaphore.ts";
import { getLocalEnvironment } from "../local-environment.ts";
import { connectWithOpenssh } from "../openssh/connect.ts";
import type { OpensshConnection } from "../openssh/connection.ts";
import { connectWithSsh2 } from "../ssh2/connect.ts";
import type { Ssh2Connection } from "../ssh2/connection.ts";
import { listUnsupportedFeatures } from "../ssh2/unsupported-features.ts";
import {
  ConnectError,
  type Dialer,
  type DialerOptions,
  type Route,
  type SshConnection,
} from "../transport.ts";
import { createLocalRoute } from "./local-route.ts";
import { addOverflowConnections } from "./overflow-connections.ts";
import { listRouteWarnings } from "./route-warnings.ts";

/** sshd starts to drop handshakes at 10, unless its MaxStartups says otherwise. */
const HANDSHAKES_PER_MACHINE = 8;

/** Chooses a transport for each connection. */
export function createDialer(options: DialerOptions): Dialer {
  const workerOrigin: Origin = { cwd: process.cwd(), env: { ...process.env } as Origin["env"] };
  const machinePermits = new KeyedSemaphore(HANDSHAKES_PER_MACHINE);
  const resolver = new NameResolver();
  const ssh2 = new Connector<Ssh2Connection>(
    (attempt) => connectWithSsh2(attempt, resolver),
    undefined,
    machinePermits,
    options,
  );
  const opensshByProgram = new Map<string, Connector<OpensshConnection>>();

  async function resolveRoute(connection: Connection, origin?: Origin): Promise<Route> {
    const { transport, sshExecutable: program = "ssh" } = connection;
    // PATH and HOME determine which programs run, so the run's environment is used only with `allowLocal`.
    const local = getLocalEnvironment(origin && options.allowLocal ? origin : workerOrigin);
    if (transport === "local") {
      if (!options.allowLocal) throw createLocalNotAllowedError("A local connection");
      return createLocalRoute(connection, local);
    }
    if (program !== "ssh" && !options.allowLocal) throw createLocalNotAllowedError("ansible_ssh_executable");
    const endpoint = await resolveEndpoint(connection, local, options);
    if (transport === "openssh") return createOpensshRoute(endpoint, program, []);
    const opensshReasons = new Set(listHops(endpoint).flatMap(listUnsupportedFeatures));
    if (program !== "ssh") opensshReasons.add("ansible_ssh_executable");
    if (opensshReasons.size === 0)
      return transport === "ssh2" ? createSsh2Route(endpoint) : createFallbackRoute(endpoint);
    if (transport === "ssh2") throw createNeedsOpensshError([...opensshReasons].join(" or "));
    return createOpensshRoute(endpoint, program, [...opensshReasons]);
  }

  function createSsh2Route(endpoint: Endpoint): Route {
    return {
      key: computeRouteKey(endpoint, undefined),
      descriptorCount: endpoint.proxyCommand ? 3 : 1,
      notes: listRouteWarnings(endpoint, []),
      persistSeconds: getPersistSeconds(endpoint.settings),
      connect: createConnectFunction(ssh2, endpoint),
    };
  }

  /**
   * Tries ssh2, and falls back to OpenSSH if the handshake finds no common algorithm, as on a host with only
   * sntrup761.
   */
  function createFallbackRoute(endpoint: Endpoint): Route {
    const ssh2Route = createSsh2Route(endpoint);
    const notes = [...ssh2Route.notes];
    async function connect(signal: AbortSignal, onResponse: () => void): Promise<SshConnection> {
      try {
        return await ssh2Route.connect(signal, onResponse);
      } catch (mismatch) {
        if (!(mismatch instanceof ConnectError) || mismatch.code !== "no_common_algorithm") throw mismatch;
        const opensshRoute = createOpensshRoute(endpoint, "ssh", ["the algorithms that a host accepts"]);
        notes.splice(0, notes.length, ...opensshRoute.notes);
        return opensshRoute
          .connect(signal, onResponse)
          .catch((error) => Promise.reject(error.code === "openssh_missing" ? mismatch : error));
      }
    }
    return { ...ssh2Route, key: `${ssh2Route.key} or ssh`, notes, connect };
  }

  function createOpensshRoute(endpoint: Endpoint, program: string, opensshReasons: string[]): Route {
    if (!options.allowLocal) checkForOpenssh(endpoint);
    const openssh =
      opensshByProgram.get(program) ??
      new Connector<OpensshConnection>(
        (attempt) => connectWithOpenssh(program, attempt),
        program,
        machinePermits,
        options,
      );
    opensshByProgram.set(program, openssh);
    return {
      key: computeRouteKey(endpoint, program),
      descriptorCount: 5,
      notes: listRouteWarnings(endpoint, opensshReasons),
      persistSeconds: getPersistSeconds(endpoint.settings),
      connect: createConnectFunction(openssh, endpoint),
    };
  }

  async function close(): Promise<void> {
    resolver.close();
    await Promise.all([ssh2, ...opensshByProgram.values()].map((connector) => connector.close()));
  }
  return { resolveRoute, close };
}

function createConnectFunction<L extends SshConnection>(
  connector: Connector<L>,
  endpoint: Endpoint,
): Route["connect"] {
  return async (signal, onResponse) =>
    addOverflowConnections(await connector.connect(endpoint, signal, onResponse), (overflowSignal) =>
      connector.connect(endpoint, overflowSignal, () => {}),
    );
}
