import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";

/** The system's Chromium, or the one that `CHROMIUM` names. */
export function startBrowser(): Promise<Browser> {
  const candidates = (process.env.PATH ?? "")
    .split(delimiter)
    .flatMap((directory) =>
      ["chromium", "chromium-browser", "google-chrome"].map((name) => join(directory, name)),
    );
  const executablePath = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (!executablePath) throw new Error("No chromium is on the PATH. Install it, or set CHROMIUM.");
  return chromium.launch({ executablePath });
}

export interface MonitoredPage extends Page {
  /** Script errors, breaches of the content security policy, and requests to other origins. */
  errors: string[];
}

/** Opens a link in a browser profile of its own. */
export async function openPage(
  browser: Browser,
  link: string,
  options?: BrowserContextOptions,
): Promise<MonitoredPage> {
  const page = await browser.newPage(options);
  const errors: string[] = [];
  page.setDefaultTimeout(90_000);
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("console", (message) => message.text().includes("Content Security") && errors.push(message.text()));
  page.on(
    "request",
    (request) => request.url().startsWith(new URL(link).origin) || errors.push(request.url()),
  );
  await page.goto(link);
  return Object.assign(page, { errors: errors });
}

/** Returns the accessibility violations that axe finds in the page's current state. */
export async function findAccessibilityViolations(page: Page): Promise<string[]> {
  await page.evaluate(readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8"));
  const { violations } = await page.evaluate<import("axe-core").AxeResults>(
    "axe.run({resultTypes:['violations']})",
  );
  return violations.flatMap(({ id, nodes }) =>
    nodes.map(({ html, failureSummary }) => `${id}: ${html} ${failureSummary}`),
  );
}
