import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { repositoryRoot } from "../fleet/build.ts";

/** Copies the working tree into a new git repository at `directory`, with nothing installed or built. */
export function createCheckout(directory: string): string {
  const ignored = [".git", ...readFileSync(join(repositoryRoot, ".gitignore"), "utf8").trim().split("\n")];
  const filter = (path: string): boolean => !ignored.includes(relative(repositoryRoot, path));
  cpSync(repositoryRoot, directory, { recursive: true, filter });

  const runGit = (...args: string[]) => execFileSync("git", args, { cwd: directory });
  const settings = ["user.name=test", "user.email=test@localhost", "commit.gpgSign=false"];
  runGit("init", "-q");
  runGit("add", "-A");
  runGit(...settings.flatMap((setting) => ["-c", setting]), "commit", "-qnm", "Snapshot");
  return directory;
}
