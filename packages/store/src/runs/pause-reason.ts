import type { PauseReason } from "#core/model/run";
import type { StoredPause } from "../schema/records.ts";

export function toPauseReason({ code, hosts = 0, limit, prompt = "" }: StoredPause): PauseReason {
  const hostCountText = hosts === 1 ? "1 host" : `${hosts} hosts`;
  const messages = {
    requested: "paused on request",
    prompt,
    approval: `it awaits approval; another person gives it with "hostwave approve", or on the dashboard`,
    max_fail: `${hostCountText} failed, and --max-fail allows ${limit}`,
    batch_failed: `every host that ran in the last batch failed (${hostCountText}); "hostwave resume" starts the next batch`,
    stuck: `every slot is held by a host that is out of contact or unknown (${hostCountText}); "hostwave refresh" asks again, and "hostwave give-up" frees the slots`,
  };
  return { code, message: messages[code] };
}
