import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** Lists the packages that went into a bundle, with their licences, which must travel with their code. */
export function writeNotices(inputs, outdir) {
  const directories = inputs.flatMap((file) => file.match(/^[^\0:]*node_modules\/(?:@[^/]+\/)?[^/]+/) ?? []);
  const notices = [...new Set(directories)].sort().map(formatNotice);
  writeFileSync(join(outdir, "NOTICES.txt"), notices.join(`\n${"-".repeat(80)}\n\n`));
}

function formatNotice(directory) {
  const read = (file) => readFileSync(join(directory, file), "utf8");
  const { name, version, license } = JSON.parse(read("package.json"));
  const texts = readdirSync(directory).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`${name} ${version} (${license})\n`, ...texts.map(read)].join("\n");
}
