-- Removes a worker and reissues up to HOSTS_PER_CALL of its hosts. Returns whether it has more.

local context = require("state/context")
local leases = require("leases/leases")
local records = require("state/records")
local request = ...
local key, now, worker, workerKey = context.key, context.now, request.worker, context.workerKey

local HOSTS_PER_CALL = 100
-- A launch job that was routed to the worker just before can still reach its queue, so the queue is removed repeatedly.
local QUEUE_CLEANUP_MILLIS = 10000
local MAX_DEAD_WORKERS, DAY_MILLIS = 100, 86400000

local info, lastHeartbeat = redis.call("HGET", workerKey(worker), "info"), redis.call("ZSCORE", key("workers"), worker)
redis.call("ZADD", key("departed"), "NX", now, worker)
redis.call("ZREM", key("workers"), worker)
redis.call("DEL", workerKey(worker), workerKey(worker, "host-queries"))
if request.died and info and lastHeartbeat then
  redis.call("ZADD", key("dead-workers"), lastHeartbeat, info)
  redis.call("ZREMRANGEBYRANK", key("dead-workers"), 0, -MAX_DEAD_WORKERS - 1)
  redis.call("PEXPIRE", key("dead-workers"), DAY_MILLIS)
end

for _, id in ipairs(redis.call("SPOP", workerKey(worker, "hosts"), HOSTS_PER_CALL)) do
  local host = records.findHostById(id)
  if host and host.owner == worker then
    -- Any of the worker's hosts may have caused the first death. Later ones count only if `evaluator` names the worker.
    if request.died and host.run.policy.isPlay and (not host.workerDeaths or host.evaluator == worker) then
      host.workerDeaths = (host.workerDeaths or 0) + 1
    end
    leases.issueQueueJob(host)
  end
end
if redis.call("EXISTS", workerKey(worker, "hosts")) == 1 then return true end
if tonumber(redis.call("ZSCORE", key("departed"), worker)) < now - QUEUE_CLEANUP_MILLIS then redis.call("ZREM", key("departed"), worker) end
return false
