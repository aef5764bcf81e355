// For a wider run: DIFFERENTIAL_RUNS=100 DIFFERENTIAL_SEED=7 npx vitest run test/inventory/differential
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { listInventory } from "#ansible/inventory/listing";
import { loadInventory } from "#ansible/inventory/load";
import { runInDirectory } from "./ansible.ts";
import { generateInventories } from "./generate.ts";
import { cleanEnv, createProjectDirectory, toPlainData } from "./project.ts";

const seed = Number(process.env.DIFFERENTIAL_SEED ?? 1);
const numRuns = Number(process.env.DIFFERENTIAL_RUNS ?? 4);

test.for(await fc.sample(generateInventories(3), { seed, numRuns, unbiased: true }))(
  `generated inventory %# of seed ${seed} lists and matches as in Ansible`,
  async ({ files, sources, queries, isOrdered }) => {
    const cwd = createProjectDirectory(files);
    const flags = sources.flatMap((source) => ["-i", source]);
    const inventory = await loadInventory({ sources, cwd, env: cleanEnv(cwd) });
    const filesJson = JSON.stringify(files, null, 1);

    const listing = toPlainData(
      JSON.parse(runInDirectory(cwd, "ansible-inventory", [...flags, "--list"]).stdout),
    );
    delete listing._meta.profile;
    expect(toPlainData(listInventory(inventory)), filesJson).toEqual(listing);

    const inOrder = (hosts) => (isOrdered ? hosts : hosts.toSorted());
    for (const { pattern, limit } of queries) {
      const args = [pattern, ...flags, "--list-hosts", ...(limit ? ["--limit", limit] : [])];
      const expected = runInDirectory(cwd, "ansible", args).stdout.match(/(?<=^ {4})\S+$/gm) ?? [];
      expect(inOrder(inventory.select(pattern, limit)), `${args.join(" ")} on ${filesJson}`).toEqual(
        inOrder(expected),
      );
    }
  },
);
