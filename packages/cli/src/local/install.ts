import { delimiter, isAbsolute, join } from "node:path";
import { HostwaveError } from "#core/errors";
import { isExecutable } from "#core/files/executable";

/** In order of preference: a system's own manager comes before one that a user may have added. */
const INSTALL_COMMANDS = {
  "apt-get": "apt-get install redis-server",
  dnf: "dnf install valkey",
  yum: "yum install redis",
  zypper: "zypper install redis",
  pacman: "pacman -S valkey",
  apk: "apk add redis",
  pkg: "pkg install redis",
  brew: "brew install redis",
};

/** The path of a Redis server, or an error that says how to get one on this system. */
export function findRedisServer(env: NodeJS.ProcessEnv): string {
  const directories = (env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const server = findExecutable("redis-server", directories) ?? findExecutable("valkey-server", directories);
  if (server) return server;
  const command = getInstallCommand([...directories, "/usr/bin", "/usr/sbin", "/sbin"]);
  throw new HostwaveError(
    "redis_not_installed",
    [
      "The local stack needs redis-server or valkey-server, and neither is on the PATH.",
      command ? `Install one with: ${command}` : "Install one with this system's package manager.",
      "Or name a Redis that is running, with --redis or HOSTWAVE_REDIS_URL.",
    ].join("\n"),
  );
}

function getInstallCommand(directories: string[]): string | undefined {
  const [manager, command] =
    Object.entries(INSTALL_COMMANDS).find(([name]) => findExecutable(name, directories)) ?? [];
  return command && manager !== "brew" && process.getuid?.() !== 0 ? `sudo ${command}` : command;
}

function findExecutable(program: string, directories: string[]): string | undefined {
  return directories.map((directory) => join(directory, program)).find(isExecutable);
}
