import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { DiskFiles } from "#ansible/files/disk-files";
import { renderValue } from "#ansible/templating/render";
import { HostwaveError } from "#core/errors";
import { ExternalCalls } from "#jinja/environment/external-calls";
import { evaluateWhenReady } from "#jinja/environment/pending";
import { Scope } from "#jinja/environment/scope";
import { ansible, cases, env, files, variables } from "./recorded.json";

const directory = mkdtempSync(join(tmpdir(), "hostwave-templates-"));
afterAll(() => rmSync(directory, { recursive: true }));
for (const [name, text] of Object.entries(files)) {
  mkdirSync(dirname(join(directory, name)), { recursive: true });
  writeFileSync(join(directory, name), text);
}

const layer = { variables: { ...variables, playbook_dir: directory }, templated: true };
const environment = {
  files: new DiskFiles(),
  env,
  settings: {},
  external: new ExternalCalls({ allowLocal: true }),
};
const renderRecorded = (template) =>
  evaluateWhenReady(() => renderValue(template, new Scope([layer], new Set(), environment)));

describe(`a template gives what ansible-core ${ansible} gave`, () => {
  test.for(cases)("$template", async ({ template, value, fails }) => {
    if (fails) await expect(renderRecorded(template)).rejects.toThrow(HostwaveError);
    else expect(await renderRecorded(template)).toEqual(value);
  });
});
