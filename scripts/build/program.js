import { chmodSync, copyFileSync, globSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { bundleProgram } from "./bundle.js";
import { bundleLua } from "./lua.js";
import { writeNotices } from "./notices.js";

/** `NAME.thread.ts` is the entry point of a worker thread, and `NAME.process.ts` that of a child process. */
const subprograms = globSync("packages/**/*.{thread,process}.ts").map((file) => [
  basename(file, ".ts"),
  file,
]);

/** These import every dependency as it is installed. */
const entryPoints = {
  hostwave: "packages/cli/src/hostwave.ts",
  main: "packages/cli/src/main.ts",
  library: "packages/cli/src/library.ts",
  "local-stack": "packages/cli/src/local/main.ts",
  ...Object.fromEntries(subprograms),
};

/**
 * The packages that short-lived commands load on their usual paths. Node takes several times longer to
 * load them file by file. A package that is not listed works too, and is imported as installed.
 */
const inline = [
  "bullmq",
  "commander",
  "croner",
  "diff",
  "env-paths",
  "ioredis",
  "log-update",
  "lru-cache",
  "nanoid",
  "p-limit",
  "yaml",
];

export const entryFiles = [...Object.keys(entryPoints), "bundled"].map((name) => `${name}.js`);

export async function buildTarget(outdir) {
  const [{ metafile }] = await Promise.all([
    bundleProgram({
      entryPoints: { bundled: entryPoints.main },
      chunkNames: "bundled-[name]-[hash]",
      inline,
      // Node reads less text, which saves a fifth of the time that BullMQ takes to load.
      minifyWhitespace: true,
      minifySyntax: true,
      lineLimit: 1000,
      outdir,
      metafile: true,
    }),
    bundleProgram({ entryPoints, outdir }),
  ]);
  writeFileSync(join(outdir, "store.lua"), bundleLua());
  copyFileSync("packages/ssh/src/openssh/askpass.sh", join(outdir, "askpass.sh"));
  for (const program of ["hostwave.js", "askpass.sh"]) chmodSync(join(outdir, program), 0o755);
  writeNotices(Object.keys(metafile.inputs), outdir);
}
