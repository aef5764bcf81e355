import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { build } from "esbuild";

const dependencies = Object.keys(createRequire(import.meta.url)("../../package.json").dependencies);

/** Makes `import text from "./file.sh?raw"` give the text of any file, as it does in the test runner. */
const rawImports = {
  name: "raw-imports",
  setup(bundler) {
    bundler.onResolve({ filter: /\?raw$/ }, async ({ path, kind, resolveDir }) => ({
      ...(await bundler.resolve(path.slice(0, -"?raw".length), { kind, resolveDir })),
      suffix: "?raw",
    }));
    bundler.onLoad({ filter: /(?:)/ }, async ({ path, suffix }) =>
      suffix === "?raw" ? { contents: await readFile(path), loader: "text" } : undefined,
    );
  },
};

/**
 * Bundles TypeScript for Node. Each dynamic import becomes a chunk that loads only when needed. The
 * packages in `dependencies` are imported as installed, except for those that `inline` names.
 */
export function bundleProgram({ inline = [], ...options }) {
  return build({
    bundle: true,
    splitting: true,
    format: "esm",
    platform: "node",
    target: "node26",
    mainFields: ["module", "main"],
    plugins: [rawImports],
    chunkNames: "[name]-[hash]",
    logLevel: "warning",
    // Bundled CommonJS packages call require() for Node's own modules.
    banner: {
      js: 'import{createRequire as __require_at}from"node:module";const require=__require_at(import.meta.url);',
    },
    external: dependencies.filter((name) => !inline.includes(name)),
    ...options,
  });
}
