import { type Command, InvalidArgumentError, Option } from "commander";
import { getUserName } from "#controller/context/context";
import { openFleet } from "#controller/fleet";
import type { Operations } from "#controller/operations";
import { HostwaveError } from "#core/errors";
import { type Role, roles, SHARED_TOKEN_USER } from "#core/model/user";
import type { TokenInfo } from "#store/fleet/tokens";
import { resolveConnection } from "../../connection/resolve.ts";
import { addConnectionFlags, type ConnectionFlags, formatSuggestedCommand } from "../../flags/connection.ts";
import { addJsonFlag, type JsonFlags } from "../../flags/output.ts";
import { parseSeconds } from "../../flags/values.ts";
import { printJson, printLine, printNotice } from "../../terminal/output.ts";
import { sanitizeLine } from "../../terminal/sanitize.ts";
import { formatTable } from "../../terminal/table.ts";

const MAX_LIFETIME_SECONDS = 3650 * 86_400;

type Flags = ConnectionFlags & JsonFlags;

interface AddFlags extends Flags {
  role: Role;
  group?: string[];
  expires?: number;
}

const COLUMNS: Record<string, (token: TokenInfo) => string> = {
  NAME: ({ name }) => name,
  ROLE: ({ role }) => role,
  GROUPS: ({ groups }) => groups.join(","),
  KIND: ({ signIn }) => (signIn ? "sign-in" : "token"),
  CREATED: ({ createdAt }) => createdAt,
  BY: ({ createdBy }) => createdBy,
  EXPIRES: ({ expiresAt }) => expiresAt ?? "never",
};

export function defineTokensCommand(command: Command): void {
  const addSubcommand = (name: string, summary: string): Command =>
    addJsonFlag(addConnectionFlags(command.command(name).description(summary)));
  const mergeFlags = <Merged>(used: Command): Merged => ({ ...command.opts(), ...used.opts() }) as Merged;

  addJsonFlag(addConnectionFlags(command)).action(listTokens);
  addSubcommand("list", "list the valid tokens (the default)").action((_, used) =>
    listTokens(mergeFlags(used)),
  );
  addSubcommand("add", "create a token, and print it once")
    .argument("<name>", "the user name that the audit log records", parseUserName)
    .addOption(new Option("--role <role>", "what they may do").choices(roles).makeOptionMandatory())
    .option("--group <name>", "a group that saved jobs may name; may be repeated", collectGroupNames)
    .option("--expires <duration>", "how long it is valid, such as 90d", parseLifetime)
    .action((name: string, _, used) => addToken(name, mergeFlags(used)));
  addSubcommand("revoke", "revoke a user's token and sign-ins at once")
    .argument("<name>", "the user name")
    .action((name: string, _, used) => revokeToken(name, mergeFlags(used)));
}

async function withOperations<Value>(
  flags: Flags,
  use: (operations: Operations) => Promise<Value>,
): Promise<Value> {
  const target = await resolveConnection({ redis: flags.redis, prefix: flags.prefix });
  await using fleet = await openFleet(target).finally(target.release);
  return await use(fleet.operations);
}

async function listTokens(flags: Flags): Promise<void> {
  const tokens = await withOperations(flags, (operations) => operations.tokens.list());
  if (flags.json) return await printJson(tokens);
  if (tokens.length === 0)
    return printNotice(
      `There is no token. Make one with: ${formatSuggestedCommand(flags, "tokens add NAME --role viewer")}`,
    );
  const rows = tokens.map((token) => Object.values(COLUMNS).map((read) => read(token)));
  await printLine(formatTable([Object.keys(COLUMNS), ...rows]));
}

async function addToken(name: string, flags: AddFlags): Promise<void> {
  const { role, group: groups = [], expires } = flags;
  const token = await withOperations(flags, async ({ tokens, audit }) => {
    if ((await tokens.list()).some((other) => other.name === name && !other.signIn)) {
      const advice = `To replace it, first run: ${formatSuggestedCommand(flags, `tokens revoke ${name}`)}`;
      throw new HostwaveError("token_exists", `${name} has a token already. ${advice}`);
    }
    await audit({ action: "token_add", by: getUserName(), detail: [name, role, ...groups].join(" ") });
    return tokens.add({ name, role, groups, createdBy: getUserName() }, expires);
  });
  await (flags.json ? printJson({ name, role, groups, token }) : printLine(token));
  if (!flags.json) printNotice("Only its hash is stored, so it cannot be shown again.");
}

async function revokeToken(name: string, flags: Flags): Promise<void> {
  await withOperations(flags, async ({ tokens, audit }) => {
    if ((await tokens.revoke(name)) > 0)
      return audit({ action: "token_revoke", by: getUserName(), detail: name });
    const message = `there is no token for ${JSON.stringify(name)}.`;
    throw new HostwaveError("token_not_found", `${message} "hostwave tokens" lists them.`);
  });
  await (flags.json
    ? printJson({ name, revoked: true })
    : printLine(sanitizeLine(`Revoked ${name}'s access.`)));
}

function parseUserName(text: string): string {
  if (text.startsWith(SHARED_TOKEN_USER))
    throw new InvalidArgumentError(`Names that start with ${SHARED_TOKEN_USER} stand for the shared tokens.`);
  if (/^[\p{L}\p{N}][\p{L}\p{N}_.@+-]{0,99}$/u.test(text)) return text;
  throw new InvalidArgumentError("Use up to 100 letters, digits and the signs _ . @ + -");
}

function collectGroupNames(text: string, previous: string[] = []): string[] {
  const names = text.split(",").map((name) => name.trim());
  if (names.includes("")) throw new InvalidArgumentError("A group's name cannot be empty.");
  return [...previous, ...names];
}

function parseLifetime(text: string): number {
  const length = parseSeconds(text);
  if (length > 0 && length <= MAX_LIFETIME_SECONDS) return length;
  throw new InvalidArgumentError("Give a time above 0 and up to 3650d, or leave it out for no end.");
}
