-- Hosts that are ready for admission wait in one sorted set per zone. A host that is over a `--max-running-per`
-- limit moves to that limit's `blocked` set, so that it does not delay the hosts behind it.

local context = require("state/context")
local records = require("state/records")
local runKey = context.runKey

-- As in `schema/records.ts`.
local RANKS_PER_STAGE = 2 ^ 21

local pending = {}

function pending.key(run, zone)
  return runKey(run.id, "pending:" .. zone)
end

function pending.getSortScore(host)
  return (host.stage or 0) * RANKS_PER_STAGE + (host.rank or host.index)
end

-- Returns the lowest and the highest score of `stage`.
function pending.getScoreRange(stage)
  return stage * RANKS_PER_STAGE, (stage + 1) * RANKS_PER_STAGE - 1
end

function pending.push(host)
  records.updateHost(host, { state = "waiting", blockedByLimit = false, blockedByRun = false })
  redis.call("ZADD", pending.key(host.run, records.getZone(host)), pending.getSortScore(host), host.index)
end

function pending.remove(host)
  if host.blockedByLimit then redis.call("ZREM", runKey(host.run.id, "blocked:" .. host.blockedByLimit), host.index) end
  redis.call("ZREM", pending.key(host.run, records.getZone(host)), host.index)
  records.updateHost(host, { blockedByLimit = false, blockedByRun = false })
end

function pending.block(host, limitKey)
  redis.call("ZADD", runKey(host.run.id, "blocked:" .. limitKey), pending.getSortScore(host), host.index)
  records.updateHost(host, { blockedByLimit = limitKey })
end

-- `limitKey` is "LIMIT:ID", where ID stands for one value of a host variable. `part` names the hash of usage counts.
function pending.hasCapacity(run, part, limitKey)
  return tonumber(redis.call("HGET", runKey(run.id, part), limitKey) or 0) < tonumber(limitKey:match("^%d+"))
end

-- Passes the capacity that this host does not use to the first blocked host of each of its limits.
function pending.wakeBlockedHosts(host)
  local run = host.run
  for _, limitKey in ipairs(host.limitKeys or {}) do
    local index = pending.hasCapacity(run, "limits", limitKey) and redis.call("ZPOPMIN", runKey(run.id, "blocked:" .. limitKey))[1]
    if index then pending.push(records.loadHost(run, index)) end
  end
end

local function setSlot(host, hasSlot)
  records.updateHost(host, { slot = hasSlot })
  for _, limitKey in ipairs(host.limitKeys or {}) do
    redis.call("HINCRBY", runKey(host.run.id, "limits"), limitKey, hasSlot and 1 or -1)
  end
end

function pending.acquireSlot(host)
  setSlot(host, true)
end

function pending.releaseSlot(host)
  if not host.slot then return end
  setSlot(host, false)
  pending.wakeBlockedHosts(host)
end

return pending
