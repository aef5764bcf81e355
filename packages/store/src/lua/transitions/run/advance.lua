-- Continues work that was waiting for a time, or that exceeded the budget of an earlier script.

local context = require("state/context")
local records = require("state/records")
local request = ...

redis.call("ZREM", context.key("wake"), request.run)
local run = records.loadRun(request.run)
if run then records.markRunChanged(run) end
