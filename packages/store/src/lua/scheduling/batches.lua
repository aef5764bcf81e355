-- Forms batches from the unbatched hosts of the lowest stage. `run.batch` passes through the phases "forming",
-- "waiting", "locking", "ready" and "open", over as many scripts as the budget requires.

local barriers = require("scheduling/barriers")
local batchLocks = require("locks/batch-locks")
local budget = require("state/budget")
local canaries = require("scheduling/canaries")
local context = require("state/context")
local pauses = require("scheduling/pauses")
local pending = require("scheduling/pending")
local records = require("state/records")
local unbatched = require("scheduling/unbatched")
local runKey = context.runKey

local batches = {}

local function resolveSize(sizes, step, total)
  local size = tostring(sizes[math.min(step, #sizes)])
  local percent = size:match("^(.*)%%$")
  return math.max(1, percent and math.floor(percent * total / 100 + 1e-9) or tonumber(size))
end

-- Batches grow only after one that tested some host, and only when as many hosts as the first size were tested.
local function getNextSize(run, stage, sizes)
  local sizing, testedCount = run.batchSizing, canaries.countTested(run)
  if not sizing or run.stage ~= stage then
    local total = redis.call("ZCOUNT", unbatched.key(run), pending.getScoreRange(stage))
    total = total + (run.suspendedByStage and run.suspendedByStage[tostring(stage)] or 0)
    run.batchSizing = { total = total, step = 1, canaries = resolveSize(sizes, 1, total) }
    return run.batchSizing.canaries
  end
  sizing.canaries = sizing.canaries - testedCount
  local grows = resolveSize(sizes, sizing.step + 1, sizing.total) > resolveSize(sizes, sizing.step, sizing.total)
  if grows and sizing.step == 1 and sizing.canaries > 0 then return sizing.canaries end
  if testedCount > 0 or not grows then sizing.step = sizing.step + 1 end
  return resolveSize(sizes, sizing.step, sizing.total)
end

-- Returns whether a new batch is being formed. A stage with no sizes is one batch with no ordinal.
local function beginBatch(run)
  local first = unbatched.resetLimits(run) and unbatched.peek(run)
  if not first then return false end
  local stage, batch = first.stage or 0, { phase = "forming", size = 0 }
  local rule = run.policy.stages[tostring(stage)]
  if rule then
    if pauses.pauseAfterFailedBatch(run) or pauses.pauseIfRequested(run) then return false end
    if canaries.countTested(run) > 0 and not pauses.isBatchPauseOver(run) then return false end
    batch.targetSize = getNextSize(run, stage, rule.sizes)
    batch.ordinal = redis.call("HLEN", runKey(run.id, "batches"))
    batch.offset = redis.call("LLEN", runKey(run.id, "batch-members"))
    run.batchResults, run.nextBatchAt = { isRollout = rule.isRollout }, nil
  end
  run.stage, run.batch = stage, batch
  return true
end

-- Returns false if the budget ran out before the batch was complete.
local function fillBatch(run)
  local batch = run.batch
  while batch.size ~= batch.targetSize do
    local host = unbatched.peek(run)
    if not host or (host.stage or 0) ~= run.stage then break end
    if not budget.spend(run) then return false end
    if not batch.ordinal then redis.call("ZREM", unbatched.key(run), host.index) end
    if not batch.ordinal or unbatched.takeOrDefer(host) then
      if batch.ordinal then redis.call("RPUSH", runKey(run.id, "batch-members"), host.index) end
      if batch.ordinal and run.policy.timing then host.memberIndex = batch.offset + batch.size end
      host.batch, batch.size = batch.ordinal, batch.size + 1
      barriers.join(host, "")
    end
  end
  if batch.ordinal then
    local range = { stage = run.stage, offset = batch.offset, size = batch.size }
    redis.call("HSET", runKey(run.id, "batches"), batch.ordinal, cjson.encode(range))
  end
  return true
end

-- Returns whether every admitted host has ended or is waiting again.
local function isIdle(run)
  return records.countActiveHosts(run) == (run.detached or 0) and run.blockedByLimit == 0 and not next(run.waitingFor)
end

-- Opens the next barrier or batch if that is due, and returns whether it did.
function batches.openNext(run)
  if not run.batch or run.batch.phase == "open" then
    if not isIdle(run) then return false end
    if barriers.openNext(run) then return true end
    if not beginBatch(run) then return false end
  end
  local batch = run.batch
  if batch.ordinal and pauses.pauseIfRequested(run) then return false end
  if batch.phase == "forming" and fillBatch(run) then
    batch.phase = batch.ordinal and batch.size > 0 and run.policy.lock and run.policy.isPlay and "waiting" or "ready"
  end
  if batch.phase == "waiting" and batchLocks.awaitFreeLocks(run) then batch.phase = "locking" end
  if batch.phase == "locking" then batchLocks.acquireAll(run) end
  if batch.phase ~= "ready" or not isIdle(run) then return false end
  batch.phase = "open"
  return true
end

return batches
