import { existsSync } from "node:fs";
import { tryCommand, trySetupCommand } from "../step.js";
import { isInstalled } from "./programs.js";

const directory = ".cache/compose";

/**
 * Docker Compose reads the compose file for its tests, and needs no engine for that. Debian 12's is
 * too old, so this tries conda-forge. Without it those tests skip, and say so.
 */
export function tryInstallCompose() {
  const isWorking = (...command) => tryCommand([...command, "version"], { stdio: "ignore" });
  if (existsSync(`${directory}/bin/docker-compose`) || !isInstalled("micromamba")) return;
  if (isInstalled("docker") && isWorking("docker", "compose")) return;
  console.error(`Installing docker-compose from conda-forge into ${directory}.`);
  const from = ["--override-channels", "-c", "conda-forge"];
  trySetupCommand(["micromamba", "create", "-qy", "-p", `./${directory}`, ...from, "docker-compose"]);
}
