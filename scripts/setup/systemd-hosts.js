import { tryCommand } from "../step.js";

/**
 * Builds the systemd hosts' root file system before the tests start. If this machine cannot run them, their tests
 * skip.
 */
export function prepareSystemdHosts() {
  if (!tryCommand(["test/systemd-hosts/probe.sh"], { stdio: "ignore" })) return;
  tryCommand(["test/systemd-hosts/image.sh"], { stdio: ["ignore", "ignore", "inherit"] });
}
