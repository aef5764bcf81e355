-- Builds the `HostStatus` that a lease holder receives after each transition.

local context = require("state/context")
local expiry = require("scheduling/expiry")
local windows = require("scheduling/windows")

local hostStatus = {}

local function getBatchSize(host)
  local run = host.run
  if run.batch.ordinal == host.batch then return run.batch.size end
  return cjson.decode(redis.call("HGET", context.runKey(run.id, "batches"), host.batch) or "{}").size
end

function hostStatus.build(host)
  return {
    state = host.state,
    stage = host.stage or 0,
    round = host.run.round or 0,
    first = host.run.firstHost == host.index,
    batch = host.batch,
    batchSize = host.batch and getBatchSize(host),
    transitionCount = host.transitionCount or 0,
    workerDeaths = host.workerDeaths,
    launchIdentity = host.launchIdentity,
    sentAt = host.sentAt,
    sendCount = host.sendCount or 0,
    connectFailures = host.connectFailures or 0,
    unresponsiveMillis = host.unresponsiveMillis,
    cancel = host.cancel,
    recheck = host.recheck,
    expired = expiry.isExpired(host),
    resendBlocker = windows.getResendBlocker(host),
    waitsOffline = windows.isTimingApplicable(host) and context.now < windows.getOfflineDeadline(host) or nil,
    launchDelay = math.max(0, (host.notBefore or 0) - context.now),
  }
end

return hostStatus
