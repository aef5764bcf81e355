// Builds dist/. `--no-types` leaves out the declarations. Parts whose sources have not changed are skipped.
import { parseArgs } from "node:util";
import { buildIfStale } from "./build/make.js";
import { root } from "./root.js";
import { ensureNpmPackages } from "./setup/npm-packages.js";

const { values: flags } = parseArgs({ options: { "no-types": { type: "boolean" } } });
process.chdir(root);
ensureNpmPackages();

// Loaded only when needed: the bundlers may not have been installed a moment ago.
await buildIfStale("program", "dist", () => import("./build/program.js"));
await buildIfStale("page", "dist/page", () => import("./build/page.js"));
if (!flags["no-types"]) await buildIfStale("types", "dist/types", () => import("./build/declarations.js"));
