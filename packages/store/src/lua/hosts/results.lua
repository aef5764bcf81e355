-- Stores what a host's job and steps produced.

local context = require("state/context")
local events = require("state/events")
local leases = require("leases/leases")
local lifecycle = require("hosts/lifecycle")
local metrics = require("state/metrics")
local windows = require("scheduling/windows")
local runKey = context.runKey

local results = {}

-- A failover can undo an output that was stored earlier. The host still has it, so the next poll stores it again.
function results.hasOutputs(run, hashes)
  for _, hash in ipairs(hashes) do
    if redis.call("HEXISTS", runKey(run.id, "outputs"), hash) == 0 then return false end
  end
  return true
end

function results.recordJobEnd(host, job, isUnknown)
  if not isUnknown then lifecycle.restoreContact(host) end
  if job.started and host.launchIdentity and host.state ~= "running" then lifecycle.confirmStart(host) end
  if job.seconds and host.sentAt then
    metrics.observeResultDelay(math.max(0, math.floor(context.now - host.sentAt - job.seconds * 1000)))
  end
  if job.untracked and host.locked then
    host.untracked = host.untracked or {}
    host.untracked[job.untracked] = true
  end
  if host.launchIdentity and not isUnknown then leases.saveRoute(host) end
end

local function appendEntry(host, entry, stepCount)
  local number = host.entryCount or 0
  redis.call("HSET", runKey(host.run.id, "results"), host.index .. "." .. number, entry)
  host.entryCount = number + 1
  for step = 0, stepCount - 1 do events.emit(host.run, { type = "step", index = host.index, entry = number, step = step }) end
end

local function savePlayState(host, playState, isUnknown)
  local key = runKey(host.run.id, "play-states")
  local needsCheckpoint = windows.isTimingApplicable(host) and not host.checkpoint
  local previous = (isUnknown or needsCheckpoint) and redis.call("HGET", key, host.index)
  -- `refresh` restores the state that still has the unknown job.
  if previous and isUnknown then redis.call("HSET", key, host.index .. ".before", previous) end
  -- A host that is suspended before it begins restores the state with which it entered its batch.
  if previous and needsCheckpoint then redis.call("HSET", key, host.index .. ".checkpoint", previous) end
  host.checkpoint = host.checkpoint or needsCheckpoint or nil
  redis.call("HSET", key, host.index, playState)
end

-- `values` are the result entry, the play state and the journal entry, each empty if there is none, and then
-- pairs of a hash and a short output.
function results.store(host, request, values, isUnknown)
  local id, entry, playState, journalEntry = host.run.id, values[1], values[2], values[3]
  for index = 4, #values, 2 do redis.call("HSETNX", runKey(id, "outputs"), values[index], values[index + 1]) end
  if entry ~= "" then appendEntry(host, entry, request.stepCount) end
  if playState ~= "" then savePlayState(host, playState, isUnknown) end
  if journalEntry ~= "" then redis.call("HSET", runKey(id, "journal"), host.index .. "." .. request.journal, journalEntry) end
end

return results
