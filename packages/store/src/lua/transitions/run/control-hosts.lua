-- Applies `request.action` to the hosts in `request.indexes`, and returns the indexes of those that it changed.

local context = require("state/context")
local events = require("state/events")
local lifecycle = require("hosts/lifecycle")
local locks = require("locks/locks")
local pending = require("scheduling/pending")
local records = require("state/records")
local request = ...

local GIVEN_UP_ERROR = cjson.encode({
  code = "given_up",
  message = "the host was out of contact and was given up. The command may have started; `hostwave refresh` asks again.",
})

local actions = {}

function actions.cancel(host)
  return lifecycle.cancel(host, "all")
end

function actions.cancel_pending(host)
  return lifecycle.cancel(host, "pending")
end

function actions.refresh(host)
  if host.state ~= "unknown" or not host.launchIdentity then return false end
  lifecycle.recheck(host)
  return true
end

function actions.give_up(host)
  if host.unresponsiveMillis then
    lifecycle.finish(host, { state = "unknown", started = host.state == "running" and "yes" or "maybe", error = GIVEN_UP_ERROR })
  end
  if not records.isFinal(host.state) or not (host.slot or host.locked) then return false end
  host.untracked = nil
  pending.releaseSlot(host)
  locks.release(host)
  return true
end

local run = records.loadRun(request.run)
if not run then return { rejection = "missing" } end
context.bypassMemoryLimit()
if request.event then events.emit(run, request.event) end
local changed = {}
for _, index in ipairs(request.indexes) do
  local host = records.loadHost(run, index)
  if host and actions[request.action](host) then table.insert(changed, index) end
end
return { changed = changed[1] and changed }
