// Checks that packages import only the layers below them, and that no directories import each other in a cycle.
import { globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** The packages that each package may import. */
const LAYERS = {
  core: [],
  store: ["core"],
  ssh: ["core"],
  jinja: ["core"],
  ansible: ["core", "jinja"],
  playbook: ["core", "jinja", "ansible"],
  controller: ["core", "store", "jinja", "ansible", "playbook"],
  worker: ["core", "store", "ssh", "jinja", "ansible", "playbook"],
  dashboard: ["core", "store", "jinja", "ansible", "playbook", "controller"],
  cli: ["core", "store", "ssh", "jinja", "ansible", "playbook", "controller", "worker", "dashboard"],
};

/** The only package that may import each of these libraries. */
const LIBRARY_OWNERS = { ioredis: "store", bullmq: "store", ssh2: "ssh" };

/** `jinja` performs no I/O. */
const IO_MODULE = /^node:(fs|child_process|net|https?)\b/;

const IMPORT = /\b(?:from |import |import\(\s*)"([^"?]+)"/g;

const getPackageName = (path) => path.split("/")[1];

function resolveImport(file, specifier) {
  if (specifier.endsWith(".json")) return undefined;
  if (specifier.startsWith(".")) return join(dirname(file), specifier);
  return specifier.startsWith("#") ? specifier.replace(/^#(\w+)/, "packages/$1/src") : undefined;
}

const errors = [];
/** For each directory, one example import for each other directory that it imports. */
const graph = new Map();
for (const file of globSync("packages/**/*.{ts,tsx}", { exclude: ["**/*.test.ts"] }).sort()) {
  const name = getPackageName(file);
  for (const [, specifier] of readFileSync(file, "utf8").matchAll(IMPORT)) {
    const target = resolveImport(file, specifier);
    const isAllowed = target
      ? [name, ...LAYERS[name]].includes(getPackageName(target))
      : (LIBRARY_OWNERS[specifier] ?? name) === name && !(name === "jinja" && IO_MODULE.test(specifier));
    if (!isAllowed)
      errors.push(`${file} may not import ${specifier}. See "Layers" in docs/internals/architecture.md.`);
    if (target && dirname(target) !== dirname(file)) {
      graph.getOrInsert(dirname(file), new Map()).set(dirname(target), `${file} imports ${specifier}`);
    }
  }
}

const visited = new Set();

/** A depth-first search. `path` holds the directories that lead to `directory`. */
function reportCycles(directory, path) {
  if (path.includes(directory)) {
    const cycle = path.slice(path.indexOf(directory));
    const imports = cycle.map((from, index) => graph.get(from).get(cycle[index + 1] ?? directory));
    errors.push(["These imports form a cycle of directories:", ...imports].join("\n  "));
  } else if (!visited.has(directory)) {
    visited.add(directory);
    for (const next of graph.get(directory)?.keys() ?? []) reportCycles(next, [...path, directory]);
  }
}

for (const directory of graph.keys()) reportCycles(directory, []);
for (const error of errors) console.error(error);
process.exitCode = errors.length > 0 ? 1 : 0;
