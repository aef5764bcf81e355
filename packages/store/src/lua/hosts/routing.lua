-- Sends a host where its program's `Next` says: to its end, a barrier, another stage or its next job.

local barriers = require("scheduling/barriers")
local context = require("state/context")
local lifecycle = require("hosts/lifecycle")
local locks = require("locks/locks")
local pending = require("scheduling/pending")
local records = require("state/records")
local unbatched = require("scheduling/unbatched")

local routing = {}

local function startWaiting(host, target)
  host.admissionTime = nil
  if host.run.firstHost == host.index then host.run.firstHost = nil end
  lifecycle.deactivate(host)
  if target.kind == "barrier" then return barriers.join(host, target.key, target.throttle) end
  host.stage, host.rank, host.checkpoint = target.stage, target.rank, nil
  unbatched.push(host)
  locks.release(host)
end

local function continueWithNextJob(host, delay, isDetached)
  lifecycle.leaveRunning(host)
  local admissionTime = records.getRunTime(host.run) + delay
  records.updateHost(host, { state = "launching", admissionTime = admissionTime, notBefore = delay > 0 and context.now + delay })
  if not isDetached then return end
  records.updateHost(host, { detached = true })
  pending.releaseSlot(host)
end

-- Returns whether the worker keeps the host.
function routing.route(host, target)
  if target.kind == "end" then
    lifecycle.finish(host, target)
    return false
  end
  lifecycle.clearJob(host)
  records.updateHost(host, { unresponsiveMillis = false, error = false })
  -- If `host.cancel` or `host.recheck` is set, the host skips barriers, stage waits and delays.
  local mayWait = not host.cancel and not host.recheck
  if target.kind ~= "continue" and mayWait and not host.detached then
    startWaiting(host, target)
    return false
  end
  continueWithNextJob(host, mayWait and target.delay or 0, target.detached)
  return true
end

return routing
