// Reads the library's types from their source, which Biome's formatting keeps regular enough for this.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { repositoryRoot } from "../fleet/build.ts";

const ENTRY = "cli/src/library";
const SOURCES = [
  ...["fleet", "history", "jobs", "options", "reports"].map((name) => `controller/src/api/${name}`),
  ...["run", "outcome", "target"].map((name) => `core/src/model/${name}`),
  "core/src/model/alert",
  "worker/src/api",
  "cli/src/connection/options",
];

const readSource = (path) =>
  readFileSync(join(repositoryRoot, `packages/${path}.ts`), "utf8").replace(/\/\*\*.*?\*\//gs, "");
const findCaptures = (text, pattern) => Array.from(text.matchAll(pattern), ([, found]) => found);

/** The keys of the object types in a piece of source, and its literal values. */
function parseKeysAndLiterals(text) {
  const objects = /\{.*\}/s.exec(text)?.[0] ?? "";
  return [
    ...findCaptures(objects, /[{;]\s*(?:readonly )?(\w+)\??[:(]/g),
    ...findCaptures(text, /("\w[\w-]*")/g),
  ];
}

/** Every exported type, its members, and the options, fields and values that are written inside those. */
export function listLibraryTypes(): string[] {
  const source = SOURCES.map(readSource).join("\n");
  const exported = findCaptures(readSource(ENTRY), /^export type \{([^}]*)\}/gm).flatMap((names) =>
    names.match(/\w+/g),
  );

  function listMembers(name) {
    const [, heading, body] =
      new RegExp(`^(?:export )?interface ${name}\\b([^{]*)\\{\\n(.*?)^\\}`, "ms").exec(source) ?? [];
    if (body === undefined) return parseAlias(name);
    // What a type inherits from one that is not exported is pinned as its own.
    const inherited = findCaptures(heading, /(?:extends|,)\s+(?:Partial<)?(\w+)(?![\w<])/g).filter(
      (base) => !exported.includes(base) && source.includes(`interface ${base} `),
    );
    const picked = findCaptures(heading, /"(\w+)"/g);
    const declared = body.split(/^(?= {2}\w)/m).flatMap((text) => {
      const [, member] = /^ {2}(?:readonly )?(\w+)[?(:]/.exec(text) ?? [];
      return member ? [member, ...parseKeysAndLiterals(text).map((part) => `${member}.${part}`)] : [];
    });
    return [...inherited.flatMap(listMembers), ...picked, ...declared];
  }

  function parseAlias(name) {
    const [, text] = new RegExp(`^export type ${name} =(.*?);\\n(?! )`, "ms").exec(source);
    const [, list] = /\(typeof (\w+)\)\[number\]/.exec(text) ?? [];
    return list ? listArrayValues(list) : parseKeysAndLiterals(text);
  }

  function listArrayValues(list) {
    const [, items] = new RegExp(`const ${list} = \\[(.*?)\\]`, "s").exec(source);
    return [...findCaptures(items, /\.\.\.(\w+)/g).flatMap(listArrayValues), ...parseKeysAndLiterals(items)];
  }

  return exported.flatMap((name) => [name, ...listMembers(name).map((member) => `${name}.${member}`)]);
}
