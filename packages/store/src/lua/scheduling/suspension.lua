-- A host that has not begun is suspended while its window is closed or it is offline. It then has no slot, lock or
-- batch, and only the probes of an offline host need a worker.

local budget = require("state/budget")
local canaries = require("scheduling/canaries")
local context = require("state/context")
local leases = require("leases/leases")
local lifecycle = require("hosts/lifecycle")
local locks = require("locks/locks")
local pending = require("scheduling/pending")
local records = require("state/records")
local unbatched = require("scheduling/unbatched")
local windows = require("scheduling/windows")
local now, runKey = context.now, context.runKey

local DEADLINE_ERROR = cjson.encode({ code = "deadline_passed", message = "it had not begun by --deadline, so it never will" })
-- A run's probes are issued once a second, so that they do not delay other work. Their number is chosen to reach
-- every offline host within PROBE_CYCLE_SECONDS.
local MIN_PROBES, MAX_PROBES, PROBE_CYCLE_SECONDS = 20, 250, 250

local suspension = {}

-- The steps that the host took in this batch ran nothing, so it repeats them in its next batch.
local function leaveBatch(host)
  local run, playStates = host.run, runKey(host.run.id, "play-states")
  if host.checkpoint then
    local checkpoint = redis.call("HGET", playStates, host.index .. ".checkpoint")
    if checkpoint then redis.call("HSET", playStates, host.index, checkpoint) else redis.call("HDEL", playStates, host.index) end
  end
  if host.batch then redis.call("LSET", runKey(run.id, "batch-members"), host.memberIndex, -1) end
  if run.firstHost == host.index then run.firstHost = nil end
  canaries.setResult(host, nil)
  host.batch, host.memberIndex, host.step = nil, nil, nil
end

local function suspend(host, reason)
  if host.state == "waiting" then lifecycle.stopWaiting(host) end
  lifecycle.deactivate(host)
  records.updateHost(host, { state = "waiting", suspension = reason, admissionTime = false, throttle = false })
  lifecycle.clearJob(host)
  locks.release(host)
  leaveBatch(host)
end

function suspension.suspendOffline(host, nextTryAt)
  suspend(host, "offline")
  host.nextTryAt = nextTryAt
  redis.call("ZADD", runKey(host.run.id, "offline"), nextTryAt, host.index)
end

-- The suspended time does not count towards `--start-within`.
function suspension.unsuspend(host)
  local runTime = records.getRunTime(host.run)
  records.updateHost(host, { suspension = false, offline = false, error = false, admissionTime = runTime, unsuspendTime = runTime })
  lifecycle.deactivate(host)
  if host.run.policy.stages then unbatched.push(host) else pending.push(host) end
end

-- Cancels or suspends a host that may not begin now, and returns true for such a host.
function suspension.enforceTiming(host)
  if host.launchIdentity or not windows.isTimingApplicable(host) then return false end
  if windows.isPastDeadline(host.run) then
    lifecycle.finish(host, { state = "cancelled", started = "no", error = DEADLINE_ERROR })
    return true
  end
  if windows.isOpen(host) then return false end
  if host.suspension ~= "window" then suspend(host, "window") end
  return true
end

-- Suspends, unsuspends or cancels each host after a window opened or closed, or the deadline passed.
function suspension.sweep(run)
  local deadline = not run.pastDeadline and run.policy.timing.deadline
  if deadline and now >= deadline then
    run.pastDeadline, run.sweepCursor = true, 0
  elseif deadline then
    budget.scheduleAdvance(run, deadline)
  end
  while run.sweepCursor and budget.spend(run) do
    local host = records.loadHost(run, run.sweepCursor)
    if not records.isFinal(host.state) and not suspension.enforceTiming(host) and host.suspension == "window" then
      if host.offline then suspension.suspendOffline(host, now) else suspension.unsuspend(host) end
    end
    run.sweepCursor = host.index + 1 < run.total and host.index + 1 or nil
  end
end

function suspension.issueProbes(run)
  local offlineKey = runKey(run.id, "offline")
  if now >= (run.nextProbesAt or 0) then
    local count = math.min(MAX_PROBES, math.max(MIN_PROBES, math.ceil(run.offline / PROBE_CYCLE_SECONDS)))
    for _, index in ipairs(redis.call("ZRANGEBYSCORE", offlineKey, "-inf", now, "LIMIT", 0, count)) do
      redis.call("ZREM", offlineKey, index)
      leases.issueQueueJob(records.loadHost(run, index))
      run.nextProbesAt = now + 1000
    end
  end
  local nextDue = redis.call("ZRANGE", offlineKey, 0, 0, "WITHSCORES")[2]
  if nextDue then budget.scheduleAdvance(run, math.max(tonumber(nextDue), run.nextProbesAt or 0)) end
end

return suspension
