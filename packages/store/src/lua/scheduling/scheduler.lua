-- Applies the consequences of a script's transitions to each run that they changed.

local admission = require("scheduling/admission")
local budget = require("state/budget")
local context = require("state/context")
local events = require("state/events")
local expiry = require("scheduling/expiry")
local history = require("state/history")
local leases = require("leases/leases")
local lifecycle = require("hosts/lifecycle")
local locks = require("locks/locks")
local pauses = require("scheduling/pauses")
local pending = require("scheduling/pending")
local records = require("state/records")
local suspension = require("scheduling/suspension")
local key, now = context.key, context.now

local scheduler = {}

local function propagateCancel(run)
  while run.cancelCursor < run.total and budget.spend(run) do
    lifecycle.cancel(records.loadHost(run, run.cancelCursor), run.cancel)
    run.cancelCursor = run.cancelCursor + 1
  end
end

-- Rebuilds the run's entries in the keys that runs share: its queue jobs and its positions among lock waiters.
local function requeueHosts(run)
  while run.requeueCursor and budget.spend(run) do
    local host = records.loadHost(run, run.requeueCursor)
    if host.blockedByRun then
      if run.policy.isPlay then locks.acquireOrWait(host) else pending.push(host) end
    elseif host.suspension == "offline" then
      suspension.suspendOffline(host, host.nextTryAt)
    elseif host.state ~= "waiting" and not records.isFinal(host.state) then
      leases.issueQueueJob(host)
    end
    run.requeueCursor = host.index + 1 < run.total and host.index + 1 or nil
  end
end

-- Returns whether hosts are waiting while unresponsive or unknown hosts occupy every slot.
local function isStuck(run, isThrottled)
  local limit = run.policy.maxRunning
  local isBlocked = isThrottled or run.blockedByLimit > 0 or (limit and run.slots >= limit and records.countHosts(run, "waiting") > 0)
  return isBlocked and run.unresponsiveSlots > 0 and run.unresponsiveSlots == run.slots
end

local function finishRun(run)
  pauses.clear(run)
  run.finishedAt, run.batchLockWait, run.cancel, run.pauseAfterBatch = now, nil, nil, nil
  run.finishEventId = events.emitAndNotify(run, { type = "run_finished", counts = run.counts })
  redis.call("SREM", key("live"), run.id)
  redis.call("ZREM", key("window-edges"), run.id)
  history.recordRunEnd(run)
  redis.call("ZADD", key("expiring"), now + run.policy.keep, run.id)
  redis.call("HSET", key("meta"), "lastUsed", now)
end

local function advanceRun(run)
  if run.finishedAt then return end
  requeueHosts(run)
  if run.cancel then propagateCancel(run) end
  if run.expiredZones then expiry.propagate(run) end
  if run.policy.timing then suspension.sweep(run) end
  pauses.enforceMaxFail(run)
  -- No batch is formed during a sweep, when only some of its hosts have been unsuspended.
  if not pauses.isPaused(run) and not run.sweepCursor then
    if run.offline then suspension.issueProbes(run) end
    local stuck = isStuck(run, admission.admitHosts(run))
    if stuck and not run.pause then pauses.pause(run, { code = "stuck", hosts = run.unresponsiveSlots }) end
    if not stuck and run.pause and not pauses.isPaused(run) then pauses.resume(run) end
  end
  if records.countActiveHosts(run) + records.countHosts(run, "waiting") == 0 then finishRun(run) end
end

-- A waiter that cannot use the lock immediately loses its position, and queues again later.
local function offerLock(waiter)
  local run = waiter.run
  if waiter.blockedByRun and run.policy.isPlay then
    locks.acquire(waiter)
  elseif waiter.blockedByRun then
    pauses.enforceMaxFail(run)
    if pauses.isPaused(run) or admission.isFull(run) then pending.push(waiter) else admission.admitOrBlock(waiter) end
  elseif run.batchLockWait then
    run.batchLockWait, run.batch.hasWaited = nil, not pauses.isPaused(run)
    records.markRunChanged(run)
    advanceRun(run)
  end
end

-- Advancing one run can release locks that unblock others. Lock waiters are served before any new admission.
function scheduler.advanceChangedRuns()
  while locks.released[1] or next(records.runsToAdvance) do
    if locks.released[1] then
      locks.handOver(table.remove(locks.released, 1), offerLock)
    else
      local run = next(records.runsToAdvance)
      advanceRun(run)
      records.runsToAdvance[run] = nil
    end
  end
end

return scheduler
