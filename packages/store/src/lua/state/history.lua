-- The audit log and each host's history. Both are written atomically with what they record, and outlive runs.

local context = require("state/context")
local key, now = context.key, context.now

local HISTORY_FORMAT = 1
local DEFAULT_RETENTION_MILLIS = 400 * 86400000

local history, retention = {}, nil

local function getRetention()
  retention = retention or tonumber(redis.call("HGET", key("meta"), "retention")) or DEFAULT_RETENTION_MILLIS
  return retention
end

-- Entries hold only a run's id, so its description must last as long as the latest entry.
local function retainRunDescription(id)
  redis.call("ZADD", key("records-used"), now, id)
  for _, expired in ipairs(redis.call("ZRANGEBYSCORE", key("records-used"), "-inf", now - getRetention(), "LIMIT", 0, 10)) do
    redis.call("HDEL", key("records"), expired)
    redis.call("ZREM", key("records-used"), expired)
  end
end

function history.appendAudit(entry)
  entry.v = HISTORY_FORMAT
  redis.call("XADD", key("audit"), "MINID", math.max(now - getRetention(), 0), "*", "e", cjson.encode(entry))
  if entry.run then retainRunDescription(entry.run) end
end

-- A list of short strings takes far less memory than a hash or a stream for each host.
function history.recordHostEnd(host)
  local list = key("history:" .. host.name)
  local entry = string.format("%d %.0f %s %s %d", HISTORY_FORMAT, now, host.run.id, host.state, host.changed and 1 or 0)
  if redis.call("LPUSH", list, entry) > 1 then
    -- Removing up to two entries for each new one catches up after the retention was shortened.
    for _ = 1, 2 do
      local oldest = tonumber(redis.call("LINDEX", list, -1):match("^%d+ (%d+)"))
      if not oldest or oldest >= now - getRetention() then break end
      redis.call("RPOP", list)
    end
  end
  redis.call("PEXPIRE", list, getRetention())
end

function history.recordRunEnd(run)
  retainRunDescription(run.id)
  if run.job and (run.counts.ok or 0) + (run.counts.skipped or 0) == run.total then
    local success = cjson.encode({ at = now, changed = run.changed })
    redis.call("HSET", key("job:" .. run.job), run.check and "check-success" or "success", success)
  end
end

return history
