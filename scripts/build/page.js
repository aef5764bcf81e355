import { resolve } from "node:path";
import * as vite from "vite";
import { writeNotices } from "./notices.js";

export const entryFiles = ["index.html"];

export async function buildTarget(outdir) {
  // The test runner sets NODE_ENV=test, which would make this a development build.
  process.env.NODE_ENV = "production";
  const { output } = await vite.build({
    configFile: "packages/dashboard/vite.config.ts",
    logLevel: "warn",
    build: { outDir: resolve(outdir), emptyOutDir: true },
  });
  const inputs = output.flatMap((chunk) => chunk.moduleIds ?? []);
  writeNotices(inputs, outdir);
}
