-- The only code that admits a waiting host, for every kind of run.

local barriers = require("scheduling/barriers")
local batches = require("scheduling/batches")
local budget = require("state/budget")
local context = require("state/context")
local leases = require("leases/leases")
local locks = require("locks/locks")
local pending = require("scheduling/pending")
local records = require("state/records")

-- The other hosts stay in the pending sets, which cost less than BullMQ jobs and are subject to pause and cancel.
local MAX_QUEUED_PER_ZONE = 1000

local admission = {}

local function peekPendingHost(run)
  local first
  for _, zone in ipairs(run.zones) do
    if (run.queued[zone] or 0) < MAX_QUEUED_PER_ZONE then
      local head = redis.call("ZRANGE", pending.key(run, zone), 0, 0, "WITHSCORES")
      if head[1] and (not first or tonumber(head[2]) < tonumber(first[2])) then first = head end
    end
  end
  return first and records.loadHost(run, first[1])
end

-- Returns the next host to admit, after opening the next batch or barrier if that is due.
local function findNextHost(run)
  repeat
    if run.openBarrier and not barriers.release(run) then return nil end
    local host = peekPendingHost(run)
    if host then return host end
  until not (run.policy.stages and batches.openNext(run))
end

local function findFullLimit(host)
  for _, limitKey in ipairs(host.limitKeys or {}) do
    if not pending.hasCapacity(host.run, "limits", limitKey) then return limitKey end
  end
end

function admission.isFull(run)
  local policy = run.policy
  return (policy.maxRunning and run.slots >= policy.maxRunning)
    or (policy.maxLaunching and records.countHosts(run, "queued") + records.countHosts(run, "launching") >= policy.maxLaunching)
end

function admission.admitOrBlock(host)
  local run, policy = host.run, host.run.policy
  pending.remove(host)
  host.barrier = nil
  -- The hosts of a play acquire their locks with their batch, and need none outside a batch.
  local fullLimit, holder = findFullLimit(host), not policy.isPlay and locks.getHolder(host)
  if fullLimit then
    pending.block(host, fullLimit)
  elseif holder then
    records.updateHost(host, { blockedByRun = locks.addWaiter(host) })
  end
  if fullLimit or holder then return pending.wakeBlockedHosts(host) end

  pending.acquireSlot(host)
  if not policy.isPlay then locks.acquire(host) end
  -- `--start-within` excludes waits that the operator asked for, and MAX_QUEUED_PER_ZONE is not one of those.
  -- A host that a pause returned to the pending set keeps its later time.
  local isLimited = policy.maxRunning or policy.maxLaunching or policy.lock or host.limitKeys or host.throttle
  local admissionTime = math.max(isLimited and records.getRunTime(run) or run.roundStartTime or 0, host.admissionTime or 0)
  records.updateHost(host, { state = "queued", queuedAt = host.queuedAt or context.now, admissionTime = admissionTime })
  leases.issueQueueJob(host)
end

-- Admits as many hosts as the limits allow. Returns whether a `throttle` stopped it.
function admission.admitHosts(run)
  while records.countHosts(run, "waiting") > 0 and not admission.isFull(run) do
    local host = findNextHost(run)
    if host and host.throttle and (run.throttled or 0) >= host.throttle then return true end
    if not host or not budget.spend(run) then break end
    admission.admitOrBlock(host)
  end
  return false
end

return admission
