-- Deletes a finished run whose retention has ended.

local context = require("state/context")
local sharedFiles = require("state/shared-files")
local request = ...
local id, key, runKey = request.run, context.key, context.runKey

local RECHECK_MILLIS = 60000

local expiry = tonumber(redis.call("ZSCORE", key("expiring"), id))
if not expiry or expiry > context.now then return end
-- A host whose job may still be running keeps its lock until it is refreshed or given up, which needs its run.
if request.hasLocks then
  redis.call("ZADD", key("expiring"), context.now + RECHECK_MILLIS, id)
  return
end

local idempotencyKey, operator = unpack(redis.call("HMGET", runKey(id), "idempotencyKey", "operator"))
if idempotencyKey then redis.call("HDEL", key("idempotency"), idempotencyKey) end
if operator and redis.call("HGET", key("last"), operator) == id then redis.call("HDEL", key("last"), operator) end
for _, index in ipairs({ "runs", "run-ids", "expiring", "wake" }) do redis.call("ZREM", key(index), id) end
sharedFiles.removeReferences(redis.call("SMEMBERS", runKey(id, "files")), id)
for _, part in ipairs(request.parts) do redis.call("UNLINK", runKey(id, part)) end
redis.call("UNLINK", runKey(id))
