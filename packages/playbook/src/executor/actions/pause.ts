import { throwBadArguments } from "#ansible/modules/arguments/parse";
import { toText } from "#jinja/values/conversion";
import { maskValue } from "#jinja/values/mask";
import { parseNumberKeyword, parseTimeLimit } from "../../evaluation/keywords.ts";
import type { ControllerAction } from "./controller-action.ts";

/** Waits for a duration, as a delayed queue job. Without a duration, it pauses the run until a user resumes it. */
export const pause: ControllerAction = {
  parameters: ["seconds", "minutes", "prompt", "echo"],
  checkArguments(args) {
    if ("seconds" in args && "minutes" in args)
      throwBadArguments("pause takes seconds or minutes, but not both");
  },
  isBatchWide: () => true,
  run({ seconds, minutes, prompt }, { host, current, position }) {
    const startedAt = current.call?.state as number | undefined;
    if (startedAt !== undefined) {
      const millis = host.now - startedAt;
      const [amount, unit] = seconds == null ? [millis / 60_000, "minutes"] : [millis / 1000, "seconds"];
      const stdout = `Paused for ${Number(amount.toFixed(2))} ${unit}`;
      const [start, stop] = [startedAt, host.now].map((time) =>
        new Date(time).toISOString().replace("T", " ").replace("Z", "000"),
      );
      return {
        start,
        stop,
        delta: Math.floor(millis / 1000),
        rc: 0,
        stdout,
        stderr: "",
        echo: true,
        user_input: "",
      };
    }
    if (seconds == null && minutes == null) {
      if (position.task.register) {
        throwBadArguments(
          `pause cannot read input, so "${position.task.register}.user_input" would be empty. Remove register, and use vars_prompt or -e.`,
        );
      }
      host.requests.pauseRun = maskValue(toText(prompt ?? current.name), host.decryptedSecrets);
      return { waitSeconds: 0, state: host.now };
    }
    const requestedSeconds =
      seconds == null ? 60 * parseNumberKeyword("minutes", minutes) : parseNumberKeyword("seconds", seconds);
    return {
      waitSeconds: Math.max(1, Math.floor(parseTimeLimit("a pause", requestedSeconds))),
      state: host.now,
    };
  },
};
