// Runs a TypeScript program of this repository: `node scripts/run.js bench/main.ts ARGS`. Node strips the types.
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";

// `import text from "./file.sh?raw"` gives the text of the file, as it does in the build and the test runner.
registerHooks({
  load(url, context, nextLoad) {
    if (!url.endsWith("?raw")) return nextLoad(url, context);
    const source = `export default ${JSON.stringify(readFileSync(new URL(url), "utf8"))};`;
    return { format: "module", source, shortCircuit: true };
  },
});

const [entry] = process.argv.splice(2, 1);
await import(pathToFileURL(entry).href);
