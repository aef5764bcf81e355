-- The hosts of a batch wait at barriers in one sorted set, as "KEY RANK INDEX ZONE" in lexicographic order.
-- A new batch waits at the empty key.

local budget = require("state/budget")
local context = require("state/context")
local pending = require("scheduling/pending")
local records = require("state/records")

-- Releasing a host does not load its record, so this many cost one unit of the budget.
local HOSTS_PER_BUDGET_UNIT = 4

local barriers = {}

local function getKey(run)
  return context.runKey(run.id, "barrier")
end

function barriers.join(host, name, throttle)
  local entry = string.format("%s %07d %d %s", name, host.rank or host.index, host.index, records.getZone(host))
  records.updateHost(host, { state = "waiting", barrier = entry, throttle = throttle or false })
  redis.call("ZADD", getKey(host.run), 0, entry)
end

function barriers.leave(host)
  if host.barrier then redis.call("ZREM", getKey(host.run), host.barrier) end
  host.barrier = nil
end

-- Opens the barrier with the lowest key. Returns false if no host waits at a barrier.
function barriers.openNext(run)
  local entry = redis.call("ZRANGE", getKey(run), 0, 0)[1]
  if not entry then return false end
  local name, index = entry:match("^(%S*) %d+ (%d+)")
  run.openBarrier, run.firstHost = name, tonumber(index)
  run.round, run.roundStartTime = (run.round or 0) + 1, records.getRunTime(run)
  return true
end

-- Moves the hosts at `run.openBarrier` to the pending sets, and returns false if the budget ran out first. No host
-- is admitted before all have moved, because it could return to the same key and be released twice.
function barriers.release(run)
  local min, max = "[" .. run.openBarrier .. " ", "(" .. run.openBarrier .. "!"
  while budget.spend(run) do
    local entries = redis.call("ZRANGEBYLEX", getKey(run), min, max, "LIMIT", 0, HOSTS_PER_BUDGET_UNIT)
    for _, entry in ipairs(entries) do
      local rank, index, zone = entry:match(" (%d+) (%d+) (%S+)$")
      redis.call("ZADD", pending.key(run, zone), pending.getSortScore({ stage = run.stage, rank = tonumber(rank) }), index)
    end
    if entries[1] then redis.call("ZREM", getKey(run), unpack(entries)) end
    if #entries < HOSTS_PER_BUDGET_UNIT then
      run.openBarrier = nil
      return true
    end
  end
  return false
end

return barriers
