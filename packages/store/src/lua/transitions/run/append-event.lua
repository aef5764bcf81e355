-- Appends an event that changes no state. Each distinct note is appended only once per run.

local context = require("state/context")
local events = require("state/events")
local request = ...

-- The stream and the notes are the same in every format, so the run's state is not loaded.
if redis.call("EXISTS", context.runKey(request.run)) == 0 then return end
local event = request.event
if event.type == "note" and redis.call("SADD", context.runKey(request.run, "notes"), event.message) == 0 then return end
events.emit({ id = request.run }, event)
