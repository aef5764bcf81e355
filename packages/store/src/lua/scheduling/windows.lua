-- `--window`, `--at` and `--deadline`. Lua has no time zones, so `window-intervals` holds the current or next
-- interval of each maintenance window, and the reconciler renews it whenever the window opens or closes. Until
-- then, a window whose interval has passed counts as closed.

local context = require("state/context")
local records = require("state/records")
local now = context.now

local windows, intervals = {}, {}

function windows.isOpen(host)
  local key, index = context.runKey(host.run.id, "window-intervals"), host.windowIndex or 0
  local id = key .. " " .. index
  intervals[id] = intervals[id] or cjson.decode(redis.call("HGET", key, index))
  return now >= intervals[id].opens and now < (intervals[id].closes or math.huge)
end

function windows.isPastDeadline(run)
  return now >= (run.policy.timing.deadline or math.huge)
end

-- The window, the deadline and `--wait-offline` apply only to a host that has not begun.
function windows.isTimingApplicable(host)
  return host.run.policy.timing ~= nil and not host.launchedAt and not host.cancel and not host.recheck
end

-- `--wait-offline` counts from the first failed connection.
function windows.getOfflineDeadline(host)
  return (host.offlineSince or now) + (host.run.policy.timing.waitOffline or 0)
end

-- Returns the error code that forbids resending a launch which may never have arrived, if there is one.
function windows.getResendBlocker(host)
  if not host.launchIdentity or not windows.isTimingApplicable(host) then return nil end
  return windows.isPastDeadline(host.run) and "deadline_passed" or not windows.isOpen(host) and "window_closed" or nil
end

function windows.saveIntervals(run, list)
  local key, nextEdge = context.runKey(run.id, "window-intervals"), math.huge
  for position, interval in ipairs(list) do
    redis.call("HSET", key, position - 1, cjson.encode(interval))
    intervals[key .. " " .. (position - 1)] = interval
    nextEdge = math.min(nextEdge, now < interval.opens and interval.opens or interval.closes or math.huge)
  end
  if nextEdge < math.huge then
    redis.call("ZADD", context.key("window-edges"), nextEdge, run.id)
  else
    redis.call("ZREM", context.key("window-edges"), run.id)
  end
  run.sweepCursor = 0
  records.markRunChanged(run)
end

return windows
