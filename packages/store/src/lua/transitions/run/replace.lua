-- Atomically replaces a stored run with a converted copy. `values` are the encrypted spec, the run's new state, and
-- the value that `request.guardField` must still have. Returns false if the run or the staged keys have changed.

local context = require("state/context")
local records = require("state/records")
local staging = require("state/staging")
local request, values = ...
local id, runKey = request.run, context.runKey

if redis.call("HGET", runKey(id), request.guardField) ~= values[3] or not staging.isComplete(request.staged) then return false end

redis.call("HSET", runKey(id), "v", request.v, "metadata", request.metadata, "spec", values[1], "state", values[2])
redis.call("HSET", context.key("meta"), "format", request.v)
redis.call("HDEL", runKey(id), unpack(request.obsoleteFields))
for _, part in ipairs(request.obsoleteParts) do redis.call("UNLINK", runKey(id, part)) end
for oldPart, newPart in pairs(request.renamedParts) do
  if redis.call("EXISTS", runKey(id, oldPart)) == 1 then redis.call("RENAME", runKey(id, oldPart), runKey(id, newPart)) end
end
staging.publish(request.staged, id)

local run = records.loadRun(id)
if not run.finishedAt then run.requeueCursor, run.batchLockWait = 0, nil end
records.markRunChanged(run)
return true
