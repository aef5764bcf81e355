-- The state changes of a host that several transitions share.

local barriers = require("scheduling/barriers")
local canaries = require("scheduling/canaries")
local context = require("state/context")
local events = require("state/events")
local leases = require("leases/leases")
local locks = require("locks/locks")
local metrics = require("state/metrics")
local pauses = require("scheduling/pauses")
local pending = require("scheduling/pending")
local records = require("state/records")
local unbatched = require("scheduling/unbatched")
local now, runKey, updateHost = context.now, context.runKey, records.updateHost

local FAILURE_STATES = context.toSet({ "failed", "timed_out", "lost", "unknown" })
local CANCELLED_ERROR = cjson.encode({ code = "cancelled", message = "cancelled before it was launched" })

local lifecycle = {}

function lifecycle.leaveRunning(host)
  if host.state == "running" then redis.call("ZREM", runKey(host.run.id, "running"), host.index) end
end

-- Records that the job started. This also applies to a job that exited before its first poll.
function lifecycle.confirmStart(host)
  local run = host.run
  host.worker, host.launchedAt = host.owner, host.launchedAt or host.sentAt
  run.firstLaunchAt = run.firstLaunchAt or host.sentAt
  records.markRunChanged(run)
  metrics.increment("launches")
  if run.policy.isPlay then redis.call("ZADD", runKey(run.id, "half-done"), host.index, host.index) end
  events.emitForHost(host, { type = "started", worker = host.owner, step = host.step })
end

function lifecycle.restoreContact(host)
  if not host.unresponsiveMillis then return end
  updateHost(host, { unresponsiveMillis = false, error = false })
  events.emitForHost(host, { type = "back_in_contact" })
end

function lifecycle.clearJob(host)
  host.launchIdentity, host.sendCount, host.sentAt, host.connectFailures, host.notBefore = nil, nil, nil, nil, nil
end

function lifecycle.wasEverSent(host)
  return host.launchIdentity ~= nil or host.launchedAt ~= nil
end

-- Takes the host from its worker and releases its slot. The caller then adds it to a waiting set.
function lifecycle.deactivate(host)
  lifecycle.leaveRunning(host)
  leases.revoke(host)
  pending.releaseSlot(host)
end

-- Removes a waiting host from whichever set it is in.
function lifecycle.stopWaiting(host)
  local run = host.run
  pending.remove(host)
  pending.wakeBlockedHosts(host)
  barriers.leave(host)
  if host.suspension == "offline" then redis.call("ZREM", runKey(run.id, "offline"), host.index) end
  if host.suspension then updateHost(host, { suspension = false }) end
  if run.policy.stages then unbatched.remove(host) end
  -- Nothing would wake a batch that waits for the lock of a host that has left it.
  if run.batchLockWait and run.batchLockWait.index == host.index then run.batchLockWait = nil end
end

function lifecycle.countFailure(host)
  -- Rechecking an unknown host is not a new failure.
  if not host.failed and not host.recheck then host.run.failures = host.run.failures + 1 end
  canaries.recordFailure(host)
end

-- `result.started` is "yes", "no" or "maybe", and `result.error` is JSON.
function lifecycle.finish(host, result)
  local run, state = host.run, result.state
  if host.state == "waiting" then lifecycle.stopWaiting(host) end
  lifecycle.leaveRunning(host)
  leases.revoke(host)
  updateHost(host, {
    state = state, started = result.started, error = result.error or false,
    changed = result.changed or false, unresponsiveMillis = false, admissionTime = false, endedAt = now,
  })
  if run.policy.isPlay then
    if state ~= "cancelled" then redis.call("ZREM", runKey(run.id, "half-done"), host.index) end
  elseif state == "ok" or (host.started == "yes" and state ~= "skipped") then
    canaries.recordExecution(host)
  end
  if FAILURE_STATES[state] then lifecycle.countFailure(host) end
  if state == "unreachable" or state == "cancelled" then canaries.recordInterruption(host) end
  host.recheck = nil
  if run.firstLaunchAt then run.latestEndAfter = (run.pausedAt or now) - run.firstLaunchAt - run.pausedFor end
  metrics.increment("outcome:" .. state)
  local eventId = events.emitForHost(host, { type = state })
  if state == "unknown" then
    -- The command may still be running, so the host keeps its slot and its lock.
    events.retractHostEvent(host)
    host.eventId = eventId
  else
    host.eventId = nil
    lifecycle.clearJob(host)
    pending.releaseSlot(host)
    locks.release(host)
  end
end

-- Has a worker query an unknown host again. With `recheck` set, it may poll and cancel but never launch.
function lifecycle.recheck(host)
  local run = host.run
  if run.finishedAt then
    redis.call("XDEL", runKey(run.id, "events"), run.finishEventId)
    redis.call("ZREM", context.key("expiring"), run.id)
    redis.call("SADD", context.key("live"), run.id)
    run.finishedAt, run.finishEventId = nil, nil
  end
  local playState = redis.call("HGET", runKey(run.id, "play-states"), host.index .. ".before")
  if playState then redis.call("HSET", runKey(run.id, "play-states"), host.index, playState) end
  events.retractHostEvent(host)
  local state = host.started == "yes" and "running" or "launching"
  updateHost(host, { state = state, recheck = true, started = false, endedAt = false, error = false })
  leases.issueQueueJob(host)
end

-- `scope` is "all" or "pending". Returns whether the cancel applies to this host.
function lifecycle.cancel(host, scope)
  if host.state == "unknown" and scope == "all" and host.launchIdentity then
    host.cancel = true
    lifecycle.recheck(host)
    return true
  end
  if records.isFinal(host.state) or (scope == "pending" and lifecycle.wasEverSent(host)) then return false end
  if host.cancel then return true end
  host.cancel = true
  if not host.launchIdentity and not host.transitionCount then
    lifecycle.finish(host, { state = "cancelled", started = "no", error = CANCELLED_ERROR })
    return true
  end
  -- A worker has to ask the host what became of a launch, and to run the program to its end.
  if host.state == "waiting" then
    lifecycle.stopWaiting(host)
    updateHost(host, { state = "queued" })
  end
  host.notBefore = nil
  leases.issueQueueJob(host)
  return true
end

-- Applies the run's cancel and pause just before a launch. Returns true if that revoked the worker's lease.
function lifecycle.holdIfStopped(host)
  local run, fencingToken = host.run, host.fencingToken
  if run.cancel and not host.cancel then lifecycle.cancel(host, run.cancel) end
  if host.fencingToken ~= fencingToken then return true end
  if not pauses.isPaused(run) or host.launchIdentity or host.cancel or host.recheck or host.detached then return false end
  -- The host whose failure paused the run may still run its `always` steps.
  if host.failed and run.pause.code == "max_fail" then return false end
  lifecycle.deactivate(host)
  pending.push(host)
  if not host.launchedAt and not run.policy.isPlay then locks.release(host) end
  return true
end

return lifecycle
