-- Run and host records, as typed in `schema/records.ts`. A script reads each one once, changes it in memory,
-- and writes the changed ones at its end.

local context = require("state/context")
local increment, runKey = context.increment, context.runKey

local FINAL_STATES = context.toSet({ "ok", "failed", "timed_out", "cancelled", "skipped", "unreachable", "lost", "unknown" })

-- `runsToAdvance` holds the runs that changed since the scheduler last advanced them.
local records = { runsToAdvance = {} }
local runs, hosts, changedRuns, changedHosts = {}, {}, {}, {}

function records.loadRun(id)
  if not runs[id] then
    local json = redis.call("HGET", runKey(id), "state")
    runs[id] = json and cjson.decode(json)
  end
  return runs[id]
end

-- Returns the run if it is live, and otherwise nil and the reply that rejects a control command.
function records.loadLiveRun(id)
  local run = records.loadRun(id)
  if run and not run.finishedAt then return run end
  return nil, { rejection = run and "finished" or "missing" }
end

function records.loadHost(run, index)
  local id = run.id .. " " .. index
  if not hosts[id] then
    local json = redis.call("HGET", runKey(run.id, "hosts"), index)
    if not json then return nil end
    local host = cjson.decode(json)
    host.id, host.run, host.index = id, run, tonumber(index)
    hosts[id] = host
  end
  return hosts[id]
end

function records.findHost(runId, index)
  local run = records.loadRun(runId)
  return run and records.loadHost(run, index)
end

-- `id` is "RUN INDEX", the form that keys shared between runs hold.
function records.findHostById(id)
  return records.findHost(id:match("^(%S+) (%d+)$"))
end

function records.markRunChanged(run)
  runs[run.id], changedRuns[run], records.runsToAdvance[run] = run, true, true
end

function records.markHostChanged(host)
  changedHosts[host] = true
end

function records.save()
  for run in pairs(changedRuns) do redis.call("HSET", runKey(run.id), "state", cjson.encode(run)) end
  for host in pairs(changedHosts) do
    local hostsKey, index = runKey(host.run.id, "hosts"), host.index
    host.id, host.run, host.index = nil, nil, nil
    redis.call("HSET", hostsKey, index, cjson.encode(host))
  end
end

function records.isFinal(state)
  return FINAL_STATES[state]
end

function records.getZone(host)
  return host.zone or "default"
end

function records.countHosts(run, state)
  return run.counts[state] or 0
end

-- Counts the hosts that a worker has, or that have a queue job.
function records.countActiveHosts(run)
  return (run.counts.queued or 0) + (run.counts.launching or 0) + (run.counts.running or 0)
end

-- Returns the milliseconds since the run was stored, excluding pauses.
function records.getRunTime(run)
  return (run.pausedAt or context.now) - run.createdAt - run.pausedFor
end

local function addToRunCounts(host, sign)
  local run, isLive = host.run, not FINAL_STATES[host.state]
  increment(run.counts, host.state, sign)
  if host.state == "queued" then increment(run.queued, records.getZone(host), sign) end
  if host.blockedByRun then increment(run.waitingFor, host.blockedByRun, sign) end
  if host.blockedByLimit then run.blockedByLimit = run.blockedByLimit + sign end
  if host.suspension then increment(run.suspendedByStage, tostring(host.stage or 0), sign) end
  if host.suspension == "window" then increment(run.outsideWindow, tostring(host.windowIndex or 0), sign) end
  if host.suspension == "offline" then increment(run, "offline", sign) end
  if host.changed then run.changed = run.changed + sign end
  if host.unresponsiveMillis then run.outOfContact = run.outOfContact + sign end
  if host.locked then run.locks = run.locks + sign end
  if host.detached and isLive then increment(run, "detached", sign) end
  if (host.detached or host.failed) and isLive and host.state ~= "running" then increment(run, "finalizing", sign) end
  if host.slot then
    if host.throttle then increment(run, "throttled", sign) end
    run.slots = run.slots + sign
    if host.unresponsiveMillis or host.state == "unknown" then run.unresponsiveSlots = run.unresponsiveSlots + sign end
  end
end

-- Sets `fields` on the host, where `false` removes a field. Every field that the run counts changes only here.
function records.updateHost(host, fields)
  addToRunCounts(host, -1)
  for name, value in pairs(fields) do host[name] = value or nil end
  addToRunCounts(host, 1)
  changedHosts[host] = true
  records.markRunChanged(host.run)
end

return records
