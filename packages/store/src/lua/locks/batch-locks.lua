-- A play's batch begins only with the locks of all its hosts. It first waits once while holding none, so that
-- other runs can use the free hosts. If some locks are still taken after that, it acquires the free ones and
-- queues for the rest, so that a series of small runs cannot starve it.

local budget = require("state/budget")
local context = require("state/context")
local locks = require("locks/locks")
local records = require("state/records")

local batchLocks = {}

-- Calls `callback` for each waiting member, starting at `batch.cursor`. Returns false if the budget ran out first.
local function forEachMember(run, callback)
  local batch = run.batch
  local first = batch.offset + (batch.cursor or 0)
  local last = math.min(batch.offset + batch.size - 1, first + math.max(budget.remaining, 0))
  for _, index in ipairs(redis.call("LRANGE", context.runKey(run.id, "batch-members"), first, last)) do
    if not budget.spend(run) then return false end
    local host = records.loadHost(run, index)
    if host and host.state == "waiting" then callback(host) end
    batch.cursor = (batch.cursor or 0) + 1
  end
  batch.cursor = nil
  return true
end

-- Returns whether the first wait is over or unnecessary.
function batchLocks.awaitFreeLocks(run)
  local batch = run.batch
  if run.batchLockWait then return false end
  if batch.hasWaited then return true end
  -- Locks are usually released in order, so the batch waits for the last one that is taken.
  local isScanned = forEachMember(run, function(host)
    if locks.getHolder(host) then batch.lastBlockedHost = host.index end
  end)
  if not isScanned then return false end
  local last = batch.lastBlockedHost and records.loadHost(run, batch.lastBlockedHost)
  batch.lastBlockedHost = nil
  if not last or last.state ~= "waiting" or not locks.getHolder(last) then return true end
  run.batchLockWait = { holder = locks.addWaiter(last), hosts = batch.size, index = last.index }
  return false
end

-- Acquires or queues for every lock. Only one batch does this at a time, so any two batches have the same order at
-- every lock and cannot deadlock. A batch that finds another one half done completes that one first.
function batchLocks.acquireAll(run)
  local claimantKey = context.key("lock-claimant:" .. run.policy.lock)
  local claimant = records.loadRun(redis.call("GET", claimantKey) or run.id)
  if claimant and claimant ~= run then
    records.markRunChanged(claimant)
    if not batchLocks.acquireAll(claimant) then return budget.spend(run) end
  end
  if not forEachMember(run, locks.acquireOrWait) then
    redis.call("SET", claimantKey, run.id)
    return false
  end
  redis.call("DEL", claimantKey)
  run.batch.phase = "ready"
  return true
end

return batchLocks
