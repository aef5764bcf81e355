import { spawnSync } from "node:child_process";

/** Runs a program in the foreground, and returns whether it succeeded. */
export function tryCommand([file, ...args], options = {}) {
  const { status, error } = spawnSync(file, args, { stdio: "inherit", ...options });
  if (error) console.error(`${file}: ${error.message}`);
  return status === 0;
}

/** Like `tryCommand`, but redirects stdout to stderr, because `npm pack` and `--json` reserve stdout. */
export function trySetupCommand(command, options = {}) {
  return tryCommand(command, { stdio: ["inherit", 2, 2], ...options });
}

export function exitWithError(message) {
  console.error(message);
  process.exit(1);
}
