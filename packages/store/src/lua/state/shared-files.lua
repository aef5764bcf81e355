-- A shared file exists while any run references it. A committed run's reference is permanent. The reference
-- of a run that is still being staged expires, in case its controller dies.

local context = require("state/context")

local PERMANENT = 2 ^ 53

local sharedFiles = {}

function sharedFiles.key(name, part)
  return context.key("file:" .. name .. (part and ":" .. part or ""))
end

function sharedFiles.isComplete(name)
  return redis.call("HEXISTS", sharedFiles.key(name), "size") == 1
end

-- Makes the file expire with its last reference.
function sharedFiles.updateExpiry(name)
  local expiry = tonumber(redis.call("ZRANGE", sharedFiles.key(name, "runs"), -1, -1, "WITHSCORES")[2] or 0)
  for _, key in ipairs({ sharedFiles.key(name), sharedFiles.key(name, "runs") }) do
    if expiry == PERMANENT then
      redis.call("PERSIST", key)
    elseif expiry > context.now then
      redis.call("PEXPIREAT", key, expiry)
    else
      redis.call("UNLINK", key)
    end
  end
end

function sharedFiles.addReference(name, runId, expiry)
  redis.call("ZADD", sharedFiles.key(name, "runs"), expiry or PERMANENT, runId)
  redis.call("ZREMRANGEBYSCORE", sharedFiles.key(name, "runs"), 0, context.now)
  sharedFiles.updateExpiry(name)
end

function sharedFiles.removeReferences(names, runId)
  for _, name in ipairs(names) do
    redis.call("ZREM", sharedFiles.key(name, "runs"), runId)
    sharedFiles.updateExpiry(name)
  end
end

return sharedFiles
