-- Assigns hosts to workers. A queue job is valid only while its `fencingToken` equals the host's, so
-- incrementing the token invalidates every earlier queue job and lease.

local context = require("state/context")
local records = require("state/records")
local key, now = context.key, context.now

-- A worker is preferred for a host only while its heartbeat is at most this old.
local MAX_HEARTBEAT_AGE_MILLIS = 3000
-- Equal to the time for which a worker keeps an idle connection.
local ROUTE_LIFETIME_MILLIS = 300000

local leases = {
  -- How late a queue job may be before the reconciler checks it.
  OVERDUE_MILLIS = 10000,
  -- Queue jobs for the caller to enqueue. If it dies first, the reconciler issues them again.
  issuedJobs = {},
}

function leases.setDueTime(host, delay)
  redis.call("ZADD", key("due"), now + delay + leases.OVERDUE_MILLIS, host.id)
end

function leases.setOwner(host, worker)
  if host.owner == worker then return end
  if host.owner then redis.call("SREM", context.workerKey(host.owner, "hosts"), host.id) end
  if worker then redis.call("SADD", context.workerKey(worker, "hosts"), host.id) end
  host.owner = worker
  records.markHostChanged(host)
end

local function incrementFencingToken(host)
  host.fencingToken, host.sequence = (host.fencingToken or 0) + 1, nil
  records.markHostChanged(host)
end

-- Returns a `RoutedQueueJob`.
function leases.buildQueueJob(host)
  return {
    run = host.run.id, index = host.index, host = host.name, fencingToken = host.fencingToken, sequence = host.sequence or 0,
    zone = records.getZone(host), worker = host.owner, kind = host.state == "running" and "poll" or "launch",
    isContinuation = host.transitionCount ~= nil or nil,
  }
end

local isResponsive = {}

local function filterResponsive(worker)
  if isResponsive[worker] == nil then
    isResponsive[worker] = tonumber(redis.call("ZSCORE", key("workers"), worker) or 0) > now - MAX_HEARTBEAT_AGE_MILLIS
  end
  return isResponsive[worker] and worker or nil
end

local function getRouteField(host)
  return records.getZone(host) .. " " .. host.name
end

-- Records that the host's owner has a connection to it.
function leases.saveRoute(host)
  redis.call("HSET", key("routes"), getRouteField(host), host.owner .. " " .. (now + ROUTE_LIFETIME_MILLIS))
  redis.call("PEXPIRE", key("routes"), ROUTE_LIFETIME_MILLIS)
end

function leases.deleteRoute(host)
  redis.call("HDEL", key("routes"), getRouteField(host))
end

-- Returns the worker that most likely has an open connection to the host.
function leases.findConnectedWorker(host)
  if host.owner then return filterResponsive(host.owner) end
  local worker, expiry = (redis.call("HGET", key("routes"), getRouteField(host)) or ""):match("^(%S+) (%d+)$")
  return worker and tonumber(expiry) > now and filterResponsive(worker) or nil
end

function leases.issueQueueJob(host)
  incrementFencingToken(host)
  leases.setOwner(host, leases.findConnectedWorker(host))
  leases.setDueTime(host, 0)
  table.insert(leases.issuedJobs, leases.buildQueueJob(host))
end

function leases.revoke(host)
  incrementFencingToken(host)
  leases.setOwner(host, nil)
  redis.call("ZREM", key("due"), host.id)
end

-- Returns the host of `queueJob`, unless the job is out of date.
function leases.findQueuedHost(queueJob)
  local host = records.findHost(queueJob.run, queueJob.index)
  return host and host.fencingToken == queueJob.fencingToken and (host.sequence or 0) == queueJob.sequence and host or nil
end

-- Returns the host of a worker's `request`, if that worker still holds its lease.
function leases.findLeasedHost(request)
  local host = records.findHost(request.run, request.index)
  if not host or host.fencingToken ~= request.fencingToken or host.owner ~= request.worker then return nil end
  -- A queue job that is delivered twice is processed twice. The copy that missed a launch must not decide anything.
  if (host.sendCount or 0) > request.sendCount then return nil end
  -- The count is too low in a repeated request, and too high after a rollback of Redis.
  return (host.transitionCount or 0) == request.transitionCount and host or nil
end

-- Records the `sequence` and `delay` of the queue job by which the worker will return to the host.
function leases.expectQueueJob(host, nextJob)
  host.sequence = nextJob.sequence
  records.markHostChanged(host)
  leases.setDueTime(host, nextJob.delay)
end

return leases
