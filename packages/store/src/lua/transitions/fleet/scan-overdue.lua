-- Returns everything that is overdue to one worker per `request.interval`.

local context = require("state/context")
local leases = require("leases/leases")
local records = require("state/records")
local request = ...
local key, now = context.key, context.now

local MAX_RESULTS = 500
-- No scan for OUTAGE_MILLIS suggests that Redis was down. Workers then get RECOVERY_MILLIS to send a heartbeat.
local OUTAGE_MILLIS, RECOVERY_MILLIS = 5000, 3000

context.bypassMemoryLimit()
if not redis.call("SET", key("reconciler:lock"), request.worker, "NX", "PX", request.interval) then return end
if not redis.call("SET", key("reconciler:scanned"), 1, "PX", OUTAGE_MILLIS, "GET") then
  redis.call("SET", key("reconciler:recovering"), 1, "PX", RECOVERY_MILLIS)
end
local isRecovered = redis.call("EXISTS", key("reconciler:recovering")) == 0

-- Expiry would free a large fleet's routes synchronously, and block Redis.
local routesTtl = redis.call("PTTL", key("routes"))
if routesTtl >= 0 and routesTtl < OUTAGE_MILLIS then redis.call("UNLINK", key("routes")) end

local function listOverdue(name, time)
  local members = redis.call("ZRANGEBYSCORE", key(name), "-inf", time, "LIMIT", 0, MAX_RESULTS)
  return members[1] and members
end

local queueJobs = {}
for _, id in ipairs(isRecovered and listOverdue("due", now) or {}) do
  local host = records.findHostById(id)
  if host then
    -- Most of these jobs are only waiting in a long queue, and are checked again later.
    leases.setDueTime(host, 0)
    table.insert(queueJobs, leases.buildQueueJob(host))
  else
    redis.call("ZREM", key("due"), id)
  end
end

return {
  queueJobs = queueJobs[1] and queueJobs,
  timedOutWorkers = isRecovered and listOverdue("workers", now - request.heartbeatTimeout) or nil,
  stoppedWorkers = listOverdue("departed", "+inf"),
  runsToAdvance = listOverdue("wake", now),
  runsAtWindowEdge = listOverdue("window-edges", now),
  expiredRuns = listOverdue("expiring", now),
}
