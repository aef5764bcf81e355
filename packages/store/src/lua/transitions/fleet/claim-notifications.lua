-- Leases the notifications that are due. One that is not acknowledged within `request.lease` becomes due again.

local context = require("state/context")
local request = ...

local key = context.key(request.queue)
local claimed = redis.call("ZRANGEBYSCORE", key, "-inf", context.now, "LIMIT", 0, 20)
for _, id in ipairs(claimed) do redis.call("ZADD", key, context.now + request.lease, id) end
return { now = context.now, claimed = claimed[1] and claimed }
