import { createHash } from "node:crypto";
import * as fs from "node:fs";
import { dirname, join, relative } from "node:path";

/**
 * Rebuilds the target `name` into `directory` if its sources have changed. `load` imports a module that exports
 * `buildTarget(outdir)`.
 */
export async function buildIfStale(name, directory, load) {
  const stamp = `.cache/build/${name}.stamp`;
  const sources = hashSources();
  const describeState = () => [sources, ...listTargetFiles(directory).sort()].join("\n");
  if (fs.existsSync(stamp) && fs.readFileSync(stamp, "utf8") === describeState()) return;

  const temporaryDirectory = `.cache/build/${name}-${process.pid}`;
  fs.mkdirSync(temporaryDirectory, { recursive: true });
  try {
    const { buildTarget, entryFiles = [] } = await load();
    await buildTarget(temporaryDirectory);
    publishFiles(temporaryDirectory, directory, entryFiles);
    fs.writeFileSync(stamp, describeState());
  } finally {
    fs.rmSync(temporaryDirectory, { recursive: true, force: true });
  }
}

function hashSources() {
  const sources = ["packages", "remote", "scripts"]
    .flatMap((directory) => listFiles(directory).map((file) => join(directory, file)))
    .filter((file) => !file.endsWith(".test.ts") && !file.includes("node_modules"));
  const hash = createHash("sha256");
  for (const file of [...sources, "package.json", "package-lock.json", "tsconfig.json"]) {
    const { size, mtimeMs } = fs.statSync(file);
    hash.update(`${file} ${size} ${mtimeMs}\n`);
  }
  return hash.digest("hex");
}

/**
 * Moves a finished build from `from` to `to` file by file, entry points last, and then deletes stale files. A
 * program that starts meanwhile therefore finds every file that it imports.
 */
function publishFiles(from, to, entryFiles) {
  const files = listFiles(from).sort((a, b) => entryFiles.includes(a) - entryFiles.includes(b));
  for (const file of files) {
    fs.mkdirSync(dirname(join(to, file)), { recursive: true });
    fs.renameSync(join(from, file), join(to, file));
  }
  for (const file of listTargetFiles(to)) {
    if (!files.includes(file)) fs.rmSync(join(to, file), { force: true });
  }
}

/** Each subdirectory of dist/ is a separate target. */
function listTargetFiles(directory) {
  return listFiles(directory).filter((file) => directory !== "dist" || !file.includes("/"));
}

function listFiles(directory) {
  if (!fs.existsSync(directory)) return [];
  return fs
    .readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => relative(directory, join(entry.parentPath, entry.name)));
}
