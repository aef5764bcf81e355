// A bundle is a set of Python files as zlib-compressed JSON. `remote/python/bundles.py` imports from it.
import { hash } from "node:crypto";
import { join, relative } from "node:path";
import { deflateSync } from "node:zlib";
import type { PayloadSource } from "#core/files/payload";
import { readBytes, statIfExists, walkTree } from "../../files/disk.ts";
import { readThroughCache } from "../../installation/disk-cache.ts";
import type { Installation } from "../../installation/installation.ts";

/** Each file's bytes as Latin-1 text, by its path below `sys.path`. */
export type Sources = Map<string, string>;

export function readSource(path: string): string {
  return readBytes(path).toString("latin1");
}

export function buildBundle(sources: Sources): PayloadSource {
  return createPayloadSource(compressSources(sources));
}

/** All of Ansible's own `module_utils`, which every module shares. */
export async function buildCoreBundle({ packageDir }: Installation): Promise<PayloadSource> {
  const base64 = await readThroughCache(["module_utils", packageDir], () => {
    const { sources, paths } = readTree(join(packageDir, "module_utils"), "ansible/module_utils");
    const release = join(packageDir, "release.py");
    sources.set("ansible/release.py", readSource(release));
    sources.set("ansible/__init__.py", "from ansible.release import __author__, __version__\n");
    return { value: compressSources(sources).toString("base64"), dependsOn: [release, ...paths] };
  });
  return createPayloadSource(Buffer.from(base64, "base64"));
}

/**
 * Reads the Python files under `root` as the package `prefix`. `paths` lists the files and directories that
 * were read.
 */
export function readTree(root: string, prefix: string): { sources: Sources; paths: string[] } {
  const sources: Sources = new Map();
  const paths: string[] = [];
  if (!statIfExists(root)?.isDirectory()) return { sources, paths };
  for (const { path, stats } of walkTree(root, (name) => /^(?!__pycache__)\w+(\.py)?$/.test(name))) {
    if (stats?.isDirectory()) paths.push(path);
    else if (stats && path.endsWith(".py")) {
      paths.push(path);
      sources.set(join(prefix, relative(root, path)), readSource(path));
    }
  }
  return { sources, paths };
}

function compressSources(sources: Sources): Buffer {
  return deflateSync(JSON.stringify(Object.fromEntries(sources)));
}

function createPayloadSource(bytes: Buffer): PayloadSource {
  return { id: hash("sha256", bytes), size: bytes.length, read: () => [bytes] };
}
