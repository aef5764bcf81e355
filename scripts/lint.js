// Runs every static check, and fails at the end if any did.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { root } from "./root.js";
import { findCondaProgram, tryInstallAnsible } from "./setup/ansible.js";
import { ensureNpmPackages } from "./setup/npm-packages.js";
import { isInstalled, LINT_PROGRAMS } from "./setup/programs.js";
import { ensureSystemPackages } from "./setup/system-packages.js";
import { exitWithError, tryCommand } from "./step.js";

process.chdir(root);
ensureSystemPackages(LINT_PROGRAMS);
ensureNpmPackages();

const files = ["bench", "deploy", "examples", "packages", "remote", "scripts", "test"].flatMap((directory) =>
  readdirSync(directory, { recursive: true }).map((file) => join(directory, file)),
);
const shellFiles = files.filter((file) => /\.(ba)?sh$/.test(file));
// The Python files under test/ imitate users' code, which may have any style.
const pythonFiles = files.filter((file) => file.endsWith(".py") && !file.startsWith("test/"));

function getPythonChecks() {
  tryInstallAnsible();
  const [ruff, mypy] = ["ruff", "mypy"].map((name) => findCondaProgram(name) ?? (isInstalled(name) && name));
  if (!ruff || !mypy) {
    console.log("Skipping the checks of Python. Install Ruff and mypy, or micromamba, which fetches them.");
    return {};
  }
  return {
    Ruff: [ruff, "check", "--quiet", ...pythonFiles],
    "Ruff, on the layout": [ruff, "format", "--quiet", "--diff", ...pythonFiles],
    mypy: [mypy, "--no-error-summary", ...pythonFiles],
  };
}

const checks = {
  Biome: ["node_modules/.bin/biome", "check", "--error-on-warnings", "."],
  "tsc, on the source": ["node_modules/.bin/tsc"],
  "tsc, on the page": ["node_modules/.bin/tsc", "-p", "packages/dashboard/page"],
  "Layers and cycles": [process.execPath, "scripts/check-imports.js"],
  ShellCheck: ["shellcheck", ".ci/run", ...shellFiles],
  ...getPythonChecks(),
  knip: ["node_modules/.bin/knip", "--no-progress"],
};

const failed = Object.keys(checks).filter((name) => {
  console.log(`> ${name}`);
  return !tryCommand(checks[name]);
});
if (failed.length > 0) exitWithError(`These checks failed: ${failed.join("; ")}.`);
