// Sets up and builds what a program needs to run a fleet on this machine, then runs it as run.js does.
import { root } from "./root.js";
import { ensureNpmPackages } from "./setup/npm-packages.js";
import { RUNTIME_PROGRAMS } from "./setup/programs.js";
import { ensureSystemPackages } from "./setup/system-packages.js";
import { exitWithError, trySetupCommand } from "./step.js";

process.chdir(root);
ensureSystemPackages(RUNTIME_PROGRAMS);
ensureNpmPackages();
if (!trySetupCommand([process.execPath, "scripts/build.js"])) exitWithError("The build failed.");
await import("./run.js");
