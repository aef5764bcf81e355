-- Stores `values[1]` under its hash. Returns false if that would exceed the run's `outputBudget`.

local context = require("state/context")
local records = require("state/records")
local request, values = ...

local run = records.loadRun(request.run)
if not run then return false end
local runKey, outputsKey = context.runKey(run.id), context.runKey(run.id, "outputs")
if redis.call("HEXISTS", outputsKey, request.hash) == 1 then return true end
if tonumber(redis.call("HGET", runKey, "outputBytes") or 0) + #values[1] > run.policy.outputBudget then return false end
redis.call("HSET", outputsKey, request.hash, values[1])
redis.call("HINCRBY", runKey, "outputBytes", #values[1])
return true
