import { exitWithError, tryCommand, trySetupCommand } from "../step.js";
import { isInstalled } from "./programs.js";

const services = ["redis-server", "openssh-server"];

/** Installs the missing `programs`. If that is impossible, prints the install command and exits. */
export function ensureSystemPackages(programs) {
  const missing = Object.keys(programs).filter((program) => !isInstalled(program));
  if (missing.length === 0) return;
  const packages = [...new Set(missing.map((program) => programs[program]))];
  console.error(`These programs are needed and missing: ${missing.join(", ")}.`);
  if (!isInstalled("apt-get")) {
    exitWithError(`Install them and run this again. Debian calls the packages: ${packages.join(" ")}`);
  }

  const install = ["apt-get", "install", "-y", "--no-install-recommends", ...packages];
  const advice = `Run this as root, then try again:\n\n  apt-get update && ${install.join(" ")}\n`;
  const sudoPrefix = findSudoPrefix();
  if (!sudoPrefix) exitWithError(advice);

  console.error(`Installing with apt-get: ${packages.join(" ")}`);
  for (const service of services.filter((name) => packages.includes(name))) {
    console.error(`Debian also enables ${service} as a system service. Nothing here uses that one.`);
  }
  // One broken source fails the update, while the lists that we need may be fine.
  trySetupCommand([...sudoPrefix, "apt-get", "update", "-qq"]);
  const unattended = ["-qq", "-o", "DPkg::Lock::Timeout=300"];
  if (!trySetupCommand([...sudoPrefix, "env", "DEBIAN_FRONTEND=noninteractive", ...install, ...unattended])) {
    exitWithError(`The installation failed. ${advice}`);
  }
}

/** Returns the command prefix that runs a program as root, or undefined if there is none. */
function findSudoPrefix() {
  if (process.getuid() === 0) return [];
  if (!isInstalled("sudo")) return undefined;
  if (tryCommand(["sudo", "-n", "true"], { stdio: "ignore" })) return ["sudo"];
  if (!process.stdin.isTTY) return undefined;
  console.error("Asking sudo, in order to install them with apt-get.");
  return tryCommand(["sudo", "-v"]) ? ["sudo"] : undefined;
}
