#!/usr/bin/env node
import { homedir } from "node:os";

// A service's user may have neither HOME nor an entry in /etc/passwd, and then any use of "~" would throw.
try {
  homedir();
} catch {
  process.env.HOME = "/";
}

// The command is built twice from `main.ts`. A service imports its packages as npm installed them, so
// that updating one takes effect. Any other command loads a bundle of them, which starts much sooner.
const SERVICES = ["worker", "serve"];
const FLAGS_WITH_VALUES = ["--redis", "--prefix"];

const command = process.argv
  .slice(2)
  .find((word, index, words) => !word.startsWith("-") && !FLAGS_WITH_VALUES.includes(words[index - 1] ?? ""));
// The bundle is minified, so its stack traces would not help with debugging.
const build = SERVICES.includes(command ?? "") || process.env.HOSTWAVE_DEBUG ? "main.js" : "bundled.js";
import(new URL(build, import.meta.url).href);
