import { expect, test } from "vitest";
import { Outcomes } from "./outcomes.ts";
import { StepTable } from "./step-table.ts";

function createOutcomes(ended: [state: string, stdout: string][]): Outcomes {
  const names = ended.map((_, index) => `web${index}`);
  const outcomes = new Outcomes({} as never, names, new StepTable(names.length));
  for (const [index, [state, stdout]] of ended.entries())
    outcomes.apply({ type: state, state, index, host: names[index], result: { stdout } } as never);
  return outcomes;
}

test("many larger successful groups do not hide a failure", async () => {
  const healthy = Array.from({ length: 100 }, (_, at): [string, string] => ["ok", `kind ${at % 50}`]);
  const { groups, total } = await createOutcomes([...healthy, ["failed", "broken"]]).getOutputs({});
  expect(total).toBe(51);
  expect(groups.at(-1)).toMatchObject({ state: "failed", stdout: "broken" });
});

test("a filtered group still differs from the healthy hosts that the filter hides", async () => {
  const outcomes = createOutcomes([
    ["ok", "good"],
    ["failed", "bad"],
    ["failed", "bad"],
  ]);
  const { groups } = await outcomes.getOutputs({ state: ["failed"] });
  expect(groups[0]?.difference).toContainEqual({ kind: "removed", text: "good" });
});
