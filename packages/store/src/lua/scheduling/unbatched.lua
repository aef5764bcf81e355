-- In a run with `policy.stages`, a host waits in `unbatched` until a batch takes it. A host that `--batch-per`
-- excludes from a batch moves to that limit's `deferred` set, and returns when a batch has capacity for it.

local budget = require("state/budget")
local context = require("state/context")
local pending = require("scheduling/pending")
local records = require("state/records")
local runKey = context.runKey

local unbatched = {}

function unbatched.key(run, limitKey)
  return runKey(run.id, limitKey and "deferred:" .. limitKey or "unbatched")
end

function unbatched.push(host)
  host.batch, host.batchResult = nil, nil
  records.updateHost(host, { state = "waiting" })
  redis.call("ZADD", unbatched.key(host.run), pending.getSortScore(host), host.index)
end

function unbatched.peek(run)
  local index = redis.call("ZRANGE", unbatched.key(run), 0, 0)[1]
  return index and records.loadHost(run, index)
end

local function restoreDeferredHost(run, limitKey)
  local first = redis.call("ZPOPMIN", unbatched.key(run, limitKey))
  if first[1] then redis.call("ZADD", unbatched.key(run), first[2], first[1]) end
end

-- After `host` left `unbatched`, restores the next deferred host of each of its limits, now or for the next batch.
local function restoreSuccessors(host)
  local run = host.run
  for _, limitKey in ipairs(host.batchLimitKeys or {}) do
    if pending.hasCapacity(run, "batch-limits", limitKey) then
      restoreDeferredHost(run, limitKey)
    else
      redis.call("SADD", runKey(run.id, "full-batch-limits"), limitKey)
    end
  end
end

-- Removes the host from `unbatched`. Returns false if it was deferred because one of its limits is full.
function unbatched.takeOrDefer(host)
  local run, fullLimit = host.run, nil
  redis.call("ZREM", unbatched.key(run), host.index)
  for _, limitKey in ipairs(host.batchLimitKeys or {}) do
    if not pending.hasCapacity(run, "batch-limits", limitKey) then fullLimit = limitKey end
  end
  if fullLimit then
    redis.call("ZADD", unbatched.key(run, fullLimit), pending.getSortScore(host), host.index)
  else
    for _, limitKey in ipairs(host.batchLimitKeys or {}) do redis.call("HINCRBY", runKey(run.id, "batch-limits"), limitKey, 1) end
  end
  restoreSuccessors(host)
  return not fullLimit
end

-- Resets every limit for a new batch. Returns false if the budget ran out first.
function unbatched.resetLimits(run)
  redis.call("UNLINK", runKey(run.id, "batch-limits"))
  while redis.call("EXISTS", runKey(run.id, "full-batch-limits")) == 1 do
    if not budget.spend(run) then return false end
    restoreDeferredHost(run, redis.call("SPOP", runKey(run.id, "full-batch-limits")))
  end
  return true
end

function unbatched.remove(host)
  for _, limitKey in ipairs(host.batchLimitKeys or {}) do redis.call("ZREM", unbatched.key(host.run, limitKey), host.index) end
  if redis.call("ZREM", unbatched.key(host.run), host.index) == 1 then restoreSuccessors(host) end
end

return unbatched
