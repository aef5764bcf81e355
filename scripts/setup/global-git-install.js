// To build a package for `npm install --global GIT_URL`, npm runs `npm install` in a temporary clone,
// and that inherits --global. It swaps the half-made installation, dependencies included, for a link to
// the clone, which npm then deletes. Left alone, the installation fails or is empty.
import { cpSync, existsSync, lstatSync, mkdirSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { join } from "node:path";

/** If that has happened, removes the link and returns the directory that should have been there. */
export function removeLinkToClone() {
  const { _PACOTE_NO_PREPARE_: isGitClone, npm_config_global_prefix: prefix } = process.env;
  if (!isGitClone || !prefix) return undefined;
  const directory = join(prefix, "lib/node_modules/hostwave");
  const isLink = existsSync(directory) && lstatSync(directory).isSymbolicLink();
  if (!isLink || realpathSync(directory) !== realpathSync(".")) return undefined;
  rmSync(directory);
  mkdirSync(directory);
  return directory;
}

export function restoreDependencies(directory) {
  const { packages } = JSON.parse(readFileSync("package-lock.json", "utf8"));
  rmSync(join(directory, "node_modules"), { recursive: true, force: true });
  for (const [path, { dev, optional, devOptional }] of Object.entries(packages)) {
    if (path && !dev && !optional && !devOptional) cpSync(path, join(directory, path), { recursive: true });
  }
}
