-- Records that a worker is alive and that the hosts it is processing are not overdue. Returns `HeartbeatReply`.

local context = require("state/context")
local leases = require("leases/leases")
local metrics = require("state/metrics")
local request = ...
local key, workerKey = context.key, context.workerKey(request.worker)

local HOSTS_PER_COMMAND = 1000

context.bypassMemoryLimit()
redis.call("HSET", workerKey, "info", request.info)
redis.call("ZADD", key("workers"), context.now, request.worker)
redis.call("ZREM", key("departed"), request.worker)
-- After an outage of Redis, `request.hostIds` can list every running host of the worker.
local arguments, dueTime = {}, tostring(context.now + leases.OVERDUE_MILLIS)
for index, id in ipairs(request.hostIds) do
  arguments[#arguments + 1], arguments[#arguments + 2] = dueTime, id
  if #arguments == 2 * HOSTS_PER_COMMAND or index == #request.hostIds then
    redis.call("ZADD", key("due"), "XX", "GT", unpack(arguments))
    arguments = {}
  end
end
if request.handshakes > 0 then metrics.increment("handshakes", request.handshakes) end

local drain, resize = unpack(redis.call("HMGET", workerKey, "drain", "resize"))
if resize then redis.call("HDEL", workerKey, "resize") end
return { drain = drain and true or nil, resize = tonumber(resize), activeHostCount = redis.call("ZCARD", key("due")) }
