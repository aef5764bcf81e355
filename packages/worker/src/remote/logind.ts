const SETTINGS = ["KillUserProcesses", "KillOnlyUsers", "KillExcludeUsers"];

/**
 * Returns whether logind kills `user`'s processes at logout. `busOutput` is the output of `busctl` for `SETTINGS`.
 * If it is empty, logind's configuration files in `config` are used instead.
 */
export function isKilledAtLogout(user: string, busOutput: string, config: string): boolean | undefined {
  const [enabled, only, excluded] = busOutput === "" ? parseConfig(config) : parseBusOutput(busOutput);
  if (!enabled && !only) return undefined;
  if ((excluded?.length ? excluded : ["root"]).includes(user)) return false;
  if (only?.length) return only.includes(user);
  return /^(1|y|yes|t|true|on)$/i.test(enabled?.at(-1) ?? "");
}

/** A line is `b true`, or `as 2 "ana" "bo"`. */
function parseBusOutput(busOutput: string): string[][] {
  return busOutput.split("\n").map((line) => splitWords(line.replace(/^(b|as \d+)|"/g, "")));
}

function parseConfig(config: string): (string[] | undefined)[] {
  return SETTINGS.map((name) => {
    let words: string[] | undefined;
    for (const [, value = ""] of config.matchAll(new RegExp(`^[ \\t]*${name}[ \\t]*=(.*)`, "gm"))) {
      // Assignments accumulate, and an empty one resets the list.
      words = value.trim() === "" ? [] : [...(words ?? []), ...splitWords(value)].slice(-1000);
    }
    return words;
  });
}

function splitWords(text: string): string[] {
  return text.match(/\S+/g) ?? [];
}
