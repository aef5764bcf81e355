// `npm test` sets up, lints and runs every test. With arguments, it only hands them to Vitest.
import { root } from "./root.js";
import { tryInstallAnsible } from "./setup/ansible.js";
import { tryInstallCompose } from "./setup/compose.js";
import { ensureNpmPackages } from "./setup/npm-packages.js";
import { TEST_PROGRAMS } from "./setup/programs.js";
import { tryInstallRedisVersions } from "./setup/redis-versions.js";
import { ensureSystemPackages } from "./setup/system-packages.js";
import { prepareSystemdHosts } from "./setup/systemd-hosts.js";
import { exitWithError, tryCommand } from "./step.js";

process.chdir(root);
ensureSystemPackages(TEST_PROGRAMS);
ensureNpmPackages();
tryInstallCompose();
tryInstallRedisVersions();
prepareSystemdHosts();
tryInstallAnsible();

const args = process.argv.slice(2);
const linted = args.length > 0 || tryCommand([process.execPath, "scripts/lint.js"]);
if (!tryCommand(["node_modules/.bin/vitest", "run", ...args])) process.exit(1);
if (!linted)
  exitWithError("The tests passed, but the static checks before them did not. See `npm run lint`.");
