import { homedir } from "node:os";
import { resolve } from "node:path";

export type Environment = Readonly<Record<string, string | undefined>>;

/** An absolute path, with `~` and `$NAME` expanded as Ansible does. */
export function expandPath(path: string, base: string, env: Environment): string {
  const withVariables = path.replace(
    /\$(?:(\w+)|\{(\w+)\})/g,
    (match, bare, braced) => env[bare ?? braced] ?? match,
  );
  const expanded = expandHome(withVariables, () => env.HOME ?? homedir());
  return resolve(base, expanded);
}

/** The path with a leading `~` replaced by the home directory. */
export function expandHome(path: string, home: () => string = homedir): string {
  return path.replace(/^~(?=\/|$)/, () => home());
}
