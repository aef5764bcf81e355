import type { Scope } from "#jinja/environment/scope";
import type { Arguments } from "./arguments/parse.ts";
import type { Action } from "./model/action.ts";

/** Returns the vault values that `args` or `action` contain, in every form in which the result could echo them. */
export function findActionSecrets(
  args: Arguments,
  action: Action | undefined,
  { decryptedSecrets }: Scope,
): string[] {
  if (decryptedSecrets.size === 0) return [];
  const text = JSON.stringify([args, action]);
  const secrets = [...decryptedSecrets].filter(
    (secret) => secret.trim() && text.includes(JSON.stringify(secret.trim()).slice(1, -1)),
  );
  const fragments =
    action?.module === "command" ? secrets.flatMap((text) => splitSecret(text, action.argv)) : [];
  return [...new Set([...secrets, ...fragments])];
}

/** Returns the fragments of `secret` that remain after the command is split into words and unquoted. */
function splitSecret(secret: string, argv: string[]): string[] {
  const unquoted = secret.replace(/^'(.*)'$/s, "$1").replaceAll(`'"'"'`, "'");
  return argv.some((word) => word.includes(unquoted)) ? [unquoted] : secret.split(/[\s'"\\]+/);
}
