-- Records that a schedule was handled up to `request.at`. Only the first server to do so records a miss.

local context = require("state/context")
local history = require("state/history")
local request = ...
local key = context.key

local handledUntil = tonumber(redis.call("HGET", key("schedules"), request.key))
if not handledUntil or handledUntil >= request.at then return false end
redis.call("HSET", key("schedules"), request.key, string.format("%.0f", request.at))
if request.missed then
  redis.call("HSET", key("job:" .. request.job), "missed", cjson.encode(request.missed))
  history.appendAudit({ action = "missed", by = request.by, job = request.job, detail = request.detail })
end
if request.alert then redis.call("ZADD", key("job-alerts"), context.now, request.alert) end
return true
