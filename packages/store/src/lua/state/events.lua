-- A run's event stream.

local context = require("state/context")
local history = require("state/history")
local records = require("state/records")

local AUDIT_ACTIONS = { submit = "start", run_paused = "pause", run_resumed = "resume" }

local events = {}

-- Returns the event's id. An event with a `by` is also written to the audit log.
function events.emit(run, event)
  if event.by then
    local action = event.action or event.type
    history.appendAudit({ action = AUDIT_ACTIONS[action] or action, by = event.by, run = run.id, hosts = event.hosts })
  end
  return redis.call("XADD", context.runKey(run.id, "events"), "*", "e", cjson.encode(event))
end

function events.emitAndNotify(run, event)
  local id = events.emit(run, event)
  if run.policy.notify then redis.call("ZADD", context.key("notices"), context.now, run.id .. " " .. id) end
  return id
end

function events.emitForHost(host, event)
  event.index, event.job = host.index, host.job
  if records.isFinal(event.type) then history.recordHostEnd(host) end
  return events.emit(host.run, event)
end

-- Deletes the host's replaceable event: its previous poll, or an `unknown` result that is being rechecked.
function events.retractHostEvent(host)
  if host.eventId then redis.call("XDEL", context.runKey(host.run.id, "events"), host.eventId) end
  host.eventId = nil
end

return events
