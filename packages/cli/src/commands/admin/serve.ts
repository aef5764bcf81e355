import { type AddressInfo, isIPv6 } from "node:net";
import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { destination, pino } from "pino";
import { loadAnsibleConfig } from "#ansible/config/config";
import type { LoginOptions } from "#controller/api/options";
import { openFleet } from "#controller/fleet";
import { getDistPath } from "#core/dist";
import { getErrorMessage } from "#core/errors";
import {
  resolveTokens,
  type SharedToken,
  TOKEN_VARIABLES,
  type Tokens,
} from "#dashboard/access/token-source";
import { startDashboard } from "#dashboard/dashboard";
import { parseInventoryArguments } from "#dashboard/inventories";
import { setEvaluationMonitor } from "#jinja/limits/monitor";
import { createSubmitMonitor } from "#jinja/limits/submit-limits";
import { resolveConnection } from "../../connection/resolve.ts";
import { addConnectionFlags, type ConnectionFlags } from "../../flags/connection.ts";
import { addLoginFlags, type LoginFlags, toLoginOptions } from "../../flags/login.ts";
import { addOidcFlags, type OidcFlags, toOidcOptions } from "../../flags/oidc.ts";
import { collectValues, parseNonEmpty } from "../../flags/values.ts";
import { getStackDirectory } from "../../local/state-directory.ts";
import { openInventory } from "../../submit/inventory.ts";
import { createPrompter } from "../../submit/options.ts";
import { readLoginPasswords } from "../../submit/passwords.ts";

/** Rendering a template at submit blocks all HTTP requests, so the timeout is shorter than in other commands. */
const TEMPLATE_TIMEOUT_SECONDS = 1;

interface ServeFlags extends ConnectionFlags, LoginFlags, OidcFlags {
  bind: string;
  port: number;
  allowHost?: string[];
  inventory?: string[];
  vaultPasswordFile?: string[];
  json?: boolean;
  jobs?: string;
  publicUrl?: string;
}

export function defineServeCommand(command: Command): void {
  command
    .option("--bind <address>", "the address to listen on", parseNonEmpty, "127.0.0.1")
    .option("--port <n>", "the port; 0 takes a free one", parsePort, 8080)
    .option(
      "--allow-host <name>",
      "an additional host name that browsers may use; may be repeated",
      collectHostNames,
    )
    .option("-i, --inventory <[name=]source>", "an inventory that the API may start runs on", collectValues)
    .option("--jobs <file>", "offer these saved jobs, and run their schedules", parseNonEmpty)
    .option(
      "--public-url <url>",
      "where alerts link to (default: the address that it listens on)",
      parsePublicUrl,
    )
    .option("--vault-password-file <file>", "a file or script that gives a vault password", collectValues)
    .option("--json", "print the address and the sign-in links as JSON")
    .addHelpText("after", "\nTokens are generated, unless HOSTWAVE_TOKEN and HOSTWAVE_READ_TOKEN set them.");
  addOidcFlags(addLoginFlags(addConnectionFlags(command))).action(serveDashboard);
}

async function serveDashboard(flags: ServeFlags): Promise<void> {
  const { redis, prefix, bind, port, allowHost = [], vaultPasswordFile } = flags;
  const oidc = toOidcOptions(flags);
  const log = pino(destination({ dest: 2, sync: true }));
  const onWarning = (message: string): void => log.warn(message);
  setEvaluationMonitor(createSubmitMonitor(TEMPLATE_TIMEOUT_SECONDS));

  // Load each inventory now, so that an invalid one fails at start-up and not at the first request.
  const inventories = parseInventoryArguments(flags.inventory ?? []);
  for (const source of inventories.values()) await openInventory({ inventory: [source], vaultPasswordFile });
  const login = inventories.size > 0 || flags.jobs ? await readLoginOptions(flags) : {};

  const target = await resolveConnection({ redis, prefix });
  await using fleet = await openFleet(target).finally(target.release);
  const tokens = resolveTokens({
    env: process.env,
    seedFile: join(getStackDirectory(target.prefix, process.env), "../dashboard-seed"),
    fleet: `${target.prefix} ${target.redis}`,
    onWarning,
  });
  const launchDefaults = { ...login, vaultPasswordFile, onWarning };
  const jobs = flags.jobs === undefined ? undefined : await fleet.jobs(flags.jobs, launchDefaults);
  const dashboard = await startDashboard({
    fleet,
    bind,
    port,
    allowedHosts: allowHost,
    tokens,
    oidc,
    inventories,
    launchDefaults,
    jobs,
    pageDirectory: getDistPath("page"),
    log,
  });

  const stopRequested = new Promise((resolve) => process.once("SIGINT", resolve).once("SIGTERM", resolve));
  const abortController = new AbortController();
  const scheduling = jobs?.serve({ signal: abortController.signal, log });
  await fleet.operations
    .setDashboardUrl(flags.publicUrl ?? formatUrl(dashboard.address))
    .catch((error) => onWarning(`Alerts will not link here: ${getErrorMessage(error)}`));
  printSignInLinks(formatUrl(dashboard.address), tokens, flags.json);
  await stopRequested;
  abortController.abort();
  await Promise.all([dashboard.close(), scheduling]);
}

async function readLoginOptions(flags: ServeFlags): Promise<LoginOptions> {
  using prompter = createPrompter(flags);
  return { ...toLoginOptions(flags), ...(await readLoginPasswords(flags, loadAnsibleConfig(), prompter)) };
}

function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("Give a port from 0 to 65535.");
}

function parsePublicUrl(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return new URL(text).href.replace(/\/$/, "");
  throw new InvalidArgumentError("Give a URL such as https://hostwave.example.com.");
}

function collectHostNames(text: string, previous: string[] = []): string[] {
  if (/^[\w.-]+$/.test(text) || isIPv6(text)) return [...previous, text];
  throw new InvalidArgumentError("Give a name with no scheme or port, such as hostwave.example.com.");
}

function formatUrl({ address, port }: AddressInfo): string {
  if (address === "0.0.0.0" || address === "::") return `http://127.0.0.1:${port}`;
  return `http://${isIPv6(address) ? `[${address}]` : address}:${port}`;
}

/** A token from the environment is not printed, because a service's output is a log. */
function printSignInLinks(url: string, tokens: Tokens, json = false): void {
  const buildSignIn = (role: SharedToken): { link: string; token?: string } =>
    process.env[TOKEN_VARIABLES[role]]
      ? { link: `${url}/sign-in` }
      : { link: `${url}/sign-in?token=${tokens[role]}`, token: tokens[role] };
  const formatLink = (role: SharedToken): string =>
    buildSignIn(role).link + (buildSignIn(role).token ? "" : ` (with ${TOKEN_VARIABLES[role]})`);
  const text = json
    ? JSON.stringify({ url, operator: buildSignIn("operator"), reader: buildSignIn("reader") })
    : `Sign in as operator:  ${formatLink("operator")}\nSign in read-only:    ${formatLink("reader")}`;
  process.stdout.write(`${text}\n`);
}
