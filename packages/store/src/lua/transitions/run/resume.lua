-- Ends a pause. If the run is not paused, withdraws a `pause --after-batch`.

local events = require("state/events")
local pauses = require("scheduling/pauses")
local records = require("state/records")
local request = ...

local run, rejection = records.loadLiveRun(request.run)
if not run then return rejection end
if run.pause and run.pause.code == "approval" then return { rejection = "unapproved" } end
records.markRunChanged(run)
if not run.pause then
  if run.pauseAfterBatch then events.emit(run, { type = "run_resumed", by = request.by }) end
  run.pauseAfterBatch = nil
  return {}
end
-- Answering a play's prompt does not accept the failures that happened since it was shown.
if run.pause.code ~= "prompt" and run.failures > (run.policy.maxFail or math.huge) then run.failures = 0 end
pauses.resume(run, request.by)
if run.nextPrompt then pauses.pause(run, { code = "prompt", prompt = run.nextPrompt }) end
run.nextPrompt = nil
return {}
