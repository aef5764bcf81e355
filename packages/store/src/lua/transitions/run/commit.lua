-- Creates a run from its staged keys. Until now they had an expiry and nothing referred to them, so a controller
-- that dies leaves a complete run or none. `values[1]` is the encrypted spec.

local context = require("state/context")
local events = require("state/events")
local pauses = require("scheduling/pauses")
local records = require("state/records")
local staging = require("state/staging")
local windows = require("scheduling/windows")
local request, values = ...
local id, key, runKey = request.id, context.key, context.runKey

local MAX_LISTED_JOB_RUNS = 100

-- A scheduled run has the same id on every server, and only the first server creates it.
if redis.call("EXISTS", runKey(id)) == 1 then return { run = id } end
local existingId = request.idempotencyKey and redis.call("HGET", key("idempotency"), request.idempotencyKey)
if existingId then
  staging.discard(request.staged)
  redis.call("HSET", key("last"), request.operator, existingId)
  return { run = existingId }
end
if not staging.isComplete(request.staged) then return {} end
local retries = request.retryOf and redis.call("HGET", runKey(request.retryOf), "retries")
if request.knownRetries and request.knownRetries ~= (retries or "") then return { isConflict = true } end

-- At `maxmemory`, Redis rejects a script only at its first write, so that write must be one that adds data.
redis.call("HSET", runKey(id), "v", request.v, "metadata", request.metadata, "spec", values[1], "operator", request.operator)
staging.publish(request.staged, id)
redis.call("HSET", key("meta"), "format", request.v, "lastUsed", context.now)
redis.call("HSET", key("last"), request.operator, id)
if request.idempotencyKey then
  redis.call("HSET", key("idempotency"), request.idempotencyKey, id)
  redis.call("HSET", runKey(id), "idempotencyKey", request.idempotencyKey)
end
redis.call("ZADD", key("runs"), redis.call("HINCRBY", key("meta"), "runs", 1), id)
redis.call("ZADD", key("run-ids"), 0, id)
redis.call("SADD", key("live"), id)
redis.call("HSET", key("records"), id, request.description)
if request.job then
  redis.call("LPUSH", key("job-runs:" .. request.job), id)
  redis.call("LTRIM", key("job-runs:" .. request.job), 0, MAX_LISTED_JOB_RUNS - 1)
end

local run = {
  id = id, total = request.total, policy = request.policy, zones = request.zones, createdAt = context.now,
  job = request.job, check = request.check, counts = { waiting = request.total }, queued = {}, waitingFor = {}, batchResults = {},
  pausedFor = 0, changed = 0, failures = 0, outOfContact = 0, slots = 0, unresponsiveSlots = 0, locks = 0, blockedByLimit = 0,
}
records.markRunChanged(run)
if request.windowIntervals then
  run.outsideWindow, run.suspendedByStage = {}, {}
  windows.saveIntervals(run, request.windowIntervals)
end
events.emit(run, { type = "steered", action = "submit", by = request.by, hosts = run.total })
if request.needsApproval then pauses.pause(run, { code = "approval" }) end
if request.retryOf and redis.call("EXISTS", runKey(request.retryOf)) == 1 then
  redis.call("HSET", runKey(request.retryOf), "retries", retries and retries .. " " .. id or id)
end
return { run = id }
