-- Pauses a run now or, with `request.afterBatch`, when its current batch has ended. If the run is already paused,
-- `afterBatch` makes `resume` continue only to the end of that batch.

local context = require("state/context")
local events = require("state/events")
local pauses = require("scheduling/pauses")
local records = require("state/records")
local request = ...

local run, rejection = records.loadLiveRun(request.run)
if not run then return rejection end
context.bypassMemoryLimit()
records.markRunChanged(run)
run.pauseAfterBatch = request.afterBatch and request.by or nil
if request.afterBatch then
  events.emit(run, { type = "steered", action = "pause_after_batch", by = request.by, hosts = run.total })
elseif not pauses.isPaused(run) then
  pauses.pause(run, { code = "requested" }, request.by)
end
return {}
