import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Locator, Page } from "playwright-core";
import { expect, test } from "vitest";
import { startTestFleet } from "../fleet/fleet.ts";
import { findAccessibilityViolations, openPage, startBrowser } from "./browser.ts";
import { writeJobs } from "./jobs-file.ts";
import { addToken, startServer } from "./server.ts";

const DESKTOP = { viewport: { width: 1280, height: 860 }, colorScheme: "light" } as const;
const PHONE = { viewport: { width: 375, height: 740 }, colorScheme: "dark" } as const;

const getButton = (page: Page, name: string): Locator => page.getByRole("button", { name, exact: true });
const getLink = (page: Page, name: string): Locator => page.getByRole("link", { name, exact: true }).first();
const waitForText = (page: Page, text: string | RegExp): Promise<void> =>
  page.getByText(text).first().waitFor();

/**
 * Checks a view's accessibility and width. If SCREENSHOTS names a directory, it also saves a screenshot
 * there.
 */
async function checkView(page: Page, name: string): Promise<void> {
  const directory = process.env.SCREENSHOTS;
  if (directory) await page.screenshot({ path: join(directory, `${name}.png`), fullPage: true });
  expect.soft(await findAccessibilityViolations(page), name).toEqual([]);
  expect
    .soft(await page.evaluate("document.documentElement.scrollWidth"), name)
    .toBe(page.viewportSize()?.width);
}

test("one user starts a job by mouse, another approves it by keyboard on a phone, and they retry its failure", async () => {
  await using fleet = await startTestFleet({ hosts: 3 });
  const [server, anaToken, boToken] = await Promise.all([
    writeJobs(fleet).then((file) => startServer(fleet, ["--jobs", file])),
    addToken(fleet, "ana", "operator", "--group", "web-team"),
    addToken(fleet, "bo", "operator", "--group", "change-board"),
  ]);
  await using browser = await startBrowser();
  const ana = await openPage(browser, `${server.url}/sign-in?token=${anaToken}`, DESKTOP);
  const bo = await openPage(browser, `${server.url}/sign-in?token=${boToken}`, PHONE);
  async function approve(parameter: string): Promise<void> {
    await getLink(bo, "Runs").press("Enter");
    const awaiting = bo.getByRole("region", { name: "Awaiting approval" }).getByRole("link");
    await awaiting.waitFor();
    await checkView(bo, "runs-phone");
    await awaiting.press("Enter");
    await waitForText(bo, parameter);
    await getButton(bo, "Approve").press("Enter");
    await bo.getByRole("dialog").waitFor();
    await checkView(bo, "approve-phone");
    await bo.keyboard.press("Tab");
    await bo.keyboard.press("Enter");
    await waitForText(bo, "approved by bo");
  }

  await getLink(ana, "Jobs").click();
  await waitForText(ana, "Weekly patches");
  await checkView(ana, "jobs");
  await getLink(ana, "patch").click();
  await ana.getByLabel("version").fill("2.5");
  await checkView(ana, "job");
  await getButton(ana, "Preview and start").click();
  await waitForText(ana, "Batch 2: 2 hosts");
  await checkView(ana, "preview");
  await fleet.write("group_vars/all.yml", "ansible_timeout: 20");
  await getButton(ana, "Ask for approval").click();
  await waitForText(ana, "changed after the preview");
  await getButton(ana, "Go back").click();
  await getButton(ana, "Preview and start").click();
  await getButton(ana, "Ask for approval").click();
  await waitForText(ana, "Awaits approval.");
  expect(await getButton(ana, "Approve").count()).toBe(0);
  await approve("version=2.5");

  await waitForText(ana, "finished with errors");
  await ana.reload();
  await waitForText(ana, "port in use");
  await checkView(ana, "failure");
  await getLink(ana, "Steps").click();
  await waitForText(ana, "(3 rescued)");
  await checkView(ana, "steps");
  const firstRun = ana.url();
  await fleet.write("fixed", "");
  await getButton(ana, "Retry").click();
  await getButton(ana, "Resume from the failed step").click();
  await approve("version=2.5");
  await getButton(ana, "ok 1").waitFor();
  expect(fleet.executionLog.starts()).toEqual({ web001: 1, web002: 1, web003: 1 });

  await ana.goto(firstRun);
  const downloading = ana.waitForEvent("download");
  await getLink(ana, "Download report").click();
  expect(await readFile(await (await downloading).path(), "utf8")).toContain("web002");
  await ana.goto(`${server.url}/hosts/web002`);
  await waitForText(ana, "retry of");
  await checkView(ana, "host");
  await getLink(bo, "Audit").press("Enter");
  await bo.getByLabel("Person").fill("bo");
  await expect.poll(() => bo.getByRole("row", { name: /approve/ }).count(), { timeout: 60_000 }).toBe(2);
  await checkView(bo, "audit-phone");
  expect([...ana.errors, ...bo.errors]).toEqual([]);
}, 300_000);
