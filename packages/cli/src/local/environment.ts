import { UsageError } from "#core/errors";
import type { Origin } from "#core/model/target";

const DEFAULT_IDLE_SECONDS = 300;

const BASIC_VARIABLES = "PATH HOME USER LOGNAME SHELL TMPDIR TZ LANG LC_* LD_LIBRARY_PATH".split(" ");

/** The variables that SSH logins and common proxy commands read. */
const LOGIN_VARIABLES = [
  "SSH_AUTH_SOCK SSH_SK_PROVIDER KRB5* XDG_* DBUS_SESSION_BUS_ADDRESS GNUPGHOME SSL_CERT_*",
  "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy",
  "AWS_* AZURE_* CLOUDSDK_* GOOGLE_* OCI_* KUBECONFIG TELEPORT_* VAULT_* BOUNDARY_* TUNNEL_*",
].flatMap((names) => names.split(" "));

/**
 * Captures `cwd` and an allowlist of `env` for the run. The rest of `env` is excluded, because the origin is stored
 * for the run's lifetime.
 */
export function captureOrigin(cwd: string, env: NodeJS.ProcessEnv): Origin {
  const requested = env.HOSTWAVE_PASS_ENV?.split(/[\s,]+/) ?? [];
  return { cwd, env: pickVariables(env, [...BASIC_VARIABLES, ...LOGIN_VARIABLES, ...requested]) };
}

/**
 * Excludes SSH agent and cloud credentials, so that later runs cannot use those of the command that started the
 * daemon.
 */
export function buildDaemonEnvironment(env: NodeJS.ProcessEnv): Record<string, string> {
  return pickVariables(env, [...BASIC_VARIABLES, "HOSTWAVE_NOTIFY_*", "NODE_EXTRA_CA_CERTS"]);
}

export function parseIdleSeconds(env: NodeJS.ProcessEnv): number {
  const seconds = Number(env.HOSTWAVE_IDLE || DEFAULT_IDLE_SECONDS);
  if (seconds > 0 && Number.isFinite(seconds)) return seconds;
  throw new UsageError(`HOSTWAVE_IDLE must be a number of seconds above 0, not "${env.HOSTWAVE_IDLE}".`);
}

function pickVariables(env: NodeJS.ProcessEnv, patterns: string[]): Record<string, string> {
  const isSelected = (name: string): boolean =>
    patterns.some((pattern) =>
      pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern,
    );
  const names = Object.keys(env).filter((name) => isSelected(name) && env[name] !== undefined);
  return Object.fromEntries(names.sort().map((name) => [name, String(env[name])]));
}
