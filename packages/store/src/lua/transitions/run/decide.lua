-- Approves or rejects a run that awaits approval. `request.approval` is encrypted, and workers verify it.

local context = require("state/context")
local events = require("state/events")
local pauses = require("scheduling/pauses")
local records = require("state/records")
local request = ...

local run, rejection = records.loadLiveRun(request.run)
if not run then return rejection end
if run.cancel or not (run.pause and run.pause.code == "approval") then return { rejection = "decided" } end
events.emit(run, { type = "steered", action = request.approval and "approve" or "reject", by = request.by, hosts = run.total })
run.decision = { approved = request.approval ~= nil, by = request.by }
if request.approval then
  redis.call("HSET", context.runKey(run.id), "approval", request.approval)
  pauses.resume(run)
else
  run.cancel, run.cancelCursor = "all", 0
end
records.markRunChanged(run)
return {}
