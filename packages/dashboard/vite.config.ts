import { fileURLToPath } from "node:url";
import { defaultClientConditions, defineConfig } from "vite";

const resolvePath = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

export default defineConfig({
  root: resolvePath("page"),
  resolve: { conditions: ["source", ...defaultClientConditions] },
  oxc: { jsx: { importSource: "preact" } },
  logLevel: "warn",
  build: {
    outDir: resolvePath("../../dist/page"),
    emptyOutDir: true,
    // The first versions with light-dark().
    target: ["chrome123", "firefox120", "safari17.5"],
    // The content security policy allows no data: URL.
    assetsInlineLimit: 0,
    modulePreload: false,
    rolldownOptions: {
      input: [
        resolvePath("page/index.html"),
        resolvePath("page/sign-in.html"),
        resolvePath("page/error.html"),
      ],
    },
  },
});
