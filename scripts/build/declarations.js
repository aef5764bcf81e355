import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";

/**
 * Emits only the declarations that are reachable from the library's entry point. Their imports are made relative,
 * so that they resolve under any compiler settings and with no other package installed.
 */
export function buildTarget(outdir) {
  const emitted = join(outdir, "emitted");
  const args = ["-p", "scripts/build/tsconfig.json", "--outDir", emitted];
  execFileSync("node_modules/.bin/tsc", args, { stdio: ["ignore", 2, 2] });

  const reached = new Set(["cli/src/library"]);
  for (const name of reached) {
    const text = readFileSync(join(emitted, `${name}.d.ts`), "utf8").replace(
      /(?<=^(?:import|export|\}).* from "|\bimport\(")[^"]+/gm,
      (specifier) => {
        const imported = resolveFrom(name, specifier);
        reached.add(imported);
        return `./${relative(dirname(name), imported)}.js`.replace("./../", "../");
      },
    );
    mkdirSync(dirname(join(outdir, name)), { recursive: true });
    writeFileSync(join(outdir, `${name}.d.ts`), text);
  }
  rmSync(emitted, { recursive: true });
}

function resolveFrom(importer, specifier) {
  if (specifier.startsWith("#")) return specifier.replace(/^#(\w+)/, "$1/src");
  if (specifier.startsWith(".")) return join(dirname(importer), specifier.replace(/\.ts$/, ""));
  throw new Error(`packages/${importer}.ts puts a type of "${specifier}" in the library's public types.`);
}
