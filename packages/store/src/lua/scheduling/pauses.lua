-- Pausing and resuming a run.

local budget = require("state/budget")
local canaries = require("scheduling/canaries")
local context = require("state/context")
local events = require("state/events")
local records = require("state/records")
local now = context.now

local pauses = {}

-- A "stuck" pause is only informative: the run still admits hosts as soon as it can.
function pauses.isPaused(run)
  return run.pause ~= nil and run.pause.code ~= "stuck"
end

function pauses.pause(run, reason, by)
  run.pause, run.pausedAt = reason, run.pausedAt or now
  events.emitAndNotify(run, { type = "run_paused", pause = reason, by = by })
  records.markRunChanged(run)
end

function pauses.clear(run)
  run.pausedFor = run.pausedFor + now - (run.pausedAt or now)
  run.pause, run.pausedAt = nil, nil
end

function pauses.resume(run, by)
  pauses.clear(run)
  events.emit(run, { type = "run_resumed", by = by })
  records.markRunChanged(run)
end

function pauses.enforceMaxFail(run)
  local limit = run.policy.maxFail
  if not limit or run.failures <= limit or pauses.isPaused(run) or run.cancel == "all" then return end
  -- A pause is pointless unless some host could still launch a regular step.
  local notRunning = records.countHosts(run, "waiting") + records.countActiveHosts(run) - records.countHosts(run, "running")
  if notRunning > (run.finalizing or 0) then pauses.pause(run, { code = "max_fail", hosts = run.failures, limit = limit }) end
end

-- Without `--max-fail`, pauses a rollout once for each batch that has failures and no success. Returns whether it did.
function pauses.pauseAfterFailedBatch(run)
  local results, failedCount = run.batchResults, canaries.countFailed(run)
  if not results.isRollout or run.policy.maxFail or results.hasPaused or results.passed or failedCount == 0 then return false end
  results.hasPaused, run.pauseAfterBatch = true, nil
  pauses.pause(run, { code = "batch_failed", hosts = failedCount })
  return true
end

-- Applies `pause --after-batch` just before a batch begins. Returns whether it paused the run.
function pauses.pauseIfRequested(run)
  local by = run.pauseAfterBatch
  if not by then return false end
  run.pauseAfterBatch = nil
  pauses.pause(run, { code = "requested" }, by)
  return true
end

-- Returns whether `--batch-pause` has elapsed since the first call for this batch.
function pauses.isBatchPauseOver(run)
  if not run.policy.batchPause then return true end
  run.nextBatchAt = run.nextBatchAt or now + run.policy.batchPause
  if now < run.nextBatchAt then budget.scheduleAdvance(run, run.nextBatchAt) end
  return now >= run.nextBatchAt
end

return pauses
