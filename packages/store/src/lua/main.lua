-- The entry point. ARGV[1] is the key prefix, ARGV[2] is a JSON list of calls, and the remaining arguments
-- are the calls' binary values. Each call runs one file of `transitions/`, with `request` and `values` as its arguments.

local budget = require("state/budget")
local leases = require("leases/leases")
local locks = require("locks/locks")
local metrics = require("state/metrics")
local records = require("state/records")
local scheduler = require("scheduling/scheduler")

-- Redis reports this only before a script's first write, so all calls can be rejected together.
local function isOutOfMemory(failure)
  return tostring(type(failure) == "table" and failure.err or failure):find("OOM command not allowed", 1, true)
end

local calls, replies, argumentIndex = cjson.decode(ARGV[2]), {}, 3
for callIndex, call in ipairs(calls) do
  local values = { unpack(ARGV, argumentIndex, argumentIndex + call.valueCount - 1) }
  argumentIndex = argumentIndex + call.valueCount
  local ok, reply = pcall(sources["transitions/" .. call.name], call.request, values)
  if not ok and (#calls == 1 or isOutOfMemory(reply)) then error(reply, 0) end
  -- Redis has no rollback, so the earlier calls must still be saved. The caller repeats the others one by one.
  if not ok then break end
  replies[callIndex] = { reply = reply }
end

scheduler.advanceChangedRuns()
records.save()
locks.saveWaiters()
metrics.save()
return cjson.encode({
  replies = replies[1] and replies,
  issuedJobs = leases.issuedJobs[1] and leases.issuedJobs,
  unfinishedRuns = next(budget.unfinishedRuns) and budget.unfinishedRuns,
})
