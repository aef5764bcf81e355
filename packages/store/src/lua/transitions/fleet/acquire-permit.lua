-- A semaphore across workers. A permit expires after `request.lifetime`, in case its worker dies.

local context = require("state/context")
local request = ...

local key = context.key("permits:" .. request.name)
redis.call("ZREMRANGEBYSCORE", key, "-inf", context.now)
if redis.call("ZCARD", key) >= request.limit then return false end
redis.call("ZADD", key, context.now + request.lifetime, request.permit)
redis.call("PEXPIRE", key, request.lifetime)
return true
