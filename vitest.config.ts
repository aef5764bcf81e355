import { tmpdir } from "node:os";
import { join } from "node:path";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    projects: [
      { extends: true, test: { name: "unit", include: ["packages/**/*.test.ts", "remote/**/*.test.ts"] } },
      {
        extends: true,
        test: { name: "e2e", include: ["test/**/*.test.ts"], globalSetup: "test/fleet/build.ts" },
      },
    ],
    // As in `cleanEnvironment`, for the code that tests run in their own process.
    env: {
      HOSTWAVE_ANSIBLE: "none",
      XDG_CONFIG_HOME: join(tmpdir(), `hostwave-test-config-${process.getuid?.()}`),
    },
    // These limits only catch a hang. Speed is measured in bench/.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most tests wait on other processes, so more files than cores can run at once.
    maxWorkers: 3,
  },
});
