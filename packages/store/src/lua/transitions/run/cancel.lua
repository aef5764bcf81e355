-- Stores the intent to cancel. It applies at once to any host that is about to launch, and the scheduler
-- propagates it to the others.

local context = require("state/context")
local events = require("state/events")
local records = require("state/records")
local request = ...

local run, rejection = records.loadLiveRun(request.run)
if not run then return rejection end
context.bypassMemoryLimit()
if run.cancel ~= "all" then run.cancel = request.scope end
run.cancelCursor = 0
events.emit(run, request.event)
records.markRunChanged(run)
return {}
