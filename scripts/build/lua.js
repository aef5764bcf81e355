import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";

const DIRECTORY = "packages/store/src/lua";

/** Redis runs one script and has no `require`, so this one runs a file of `sources` on first use. */
const LOADER = `local sources, modules = {}, {}
local function require(name)
  modules[name] = modules[name] or sources[name]()
  return modules[name]
end`;

/** Returns the store's Lua files as one script. */
export function bundleLua() {
  const read = (file) => readFileSync(join(DIRECTORY, file), "utf8");
  const sources = globSync("*/**/*.lua", { cwd: DIRECTORY })
    .sort()
    .map((file) => `sources["${file.slice(0, -".lua".length)}"] = function(...)\n${read(file)}end`);
  return [LOADER, ...sources, read("main.lua")].join("\n");
}
