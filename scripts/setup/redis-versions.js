import { existsSync } from "node:fs";
import { trySetupCommand } from "../step.js";
import { isInstalled } from "./programs.js";

const packages = { "redis-6.2": "redis-server=6.2", valkey: "valkey-server" };

/** The oldest Redis that is supported, and Valkey. Without them their tests skip, and say so. */
export function tryInstallRedisVersions() {
  for (const [name, packageSpec] of Object.entries(packages)) {
    const directory = `./.cache/${name}`;
    if (existsSync(`${directory}/bin/redis-server`) || !isInstalled("micromamba")) continue;
    console.error(`Installing ${packageSpec} from conda-forge into ${directory}.`);
    trySetupCommand([
      "micromamba",
      "create",
      "-qy",
      "-p",
      directory,
      "--override-channels",
      "-c",
      "conda-forge",
      packageSpec,
    ]);
  }
}
