-- `--lock`. A lock is held on a host name, across runs. Waiters acquire it in arrival order.

local context = require("state/context")
local records = require("state/records")

-- This many waiters are updated with each new holder. Later ones report the run that is ahead of them.
local MAX_UPDATED_WAITERS = 8

-- `released` lists the hosts that released a lock in this script. The scheduler hands those locks over.
local locks, waiterLists = { released = {} }, {}

local function getLockKey(host)
  return context.key("lock:" .. host.run.policy.lock)
end

-- Returns the ids of the hosts that wait for this host's lock. Like a record, the list is read once and saved last.
local function loadWaiters(host)
  local key = context.key("lock-waiters:" .. host.run.policy.lock)
  local id = key .. "\n" .. host.name
  waiterLists[id] = waiterLists[id]
    or { key = key, name = host.name, ids = cjson.decode(redis.call("HGET", key, host.name) or "[]") }
  return waiterLists[id].ids
end

function locks.saveWaiters()
  for _, list in pairs(waiterLists) do
    if list.ids[1] then
      redis.call("HSET", list.key, list.name, cjson.encode(list.ids))
    else
      redis.call("HDEL", list.key, list.name)
    end
  end
end

-- Returns the id of the run that keeps this host from acquiring its lock, if there is one.
function locks.getHolder(host)
  if host.locked or not host.run.policy.lock then return nil end
  return redis.call("HGET", getLockKey(host), host.name) or nil
end

-- Adds the host to the waiters, and returns the run to report as its blocker.
function locks.addWaiter(host)
  local waiters = loadWaiters(host)
  for _, id in ipairs(waiters) do
    if id == host.id then return locks.getHolder(host) end
  end
  table.insert(waiters, host.id)
  return #waiters > MAX_UPDATED_WAITERS and waiters[#waiters - 1]:match("^%S+") or locks.getHolder(host)
end

function locks.acquire(host)
  if host.locked or not host.run.policy.lock then return end
  redis.call("HSET", getLockKey(host), host.name, host.run.id)
  records.updateHost(host, { locked = true, blockedByRun = false })
end

function locks.acquireOrWait(host)
  if not locks.getHolder(host) then return locks.acquire(host) end
  records.updateHost(host, { blockedByRun = locks.addWaiter(host) })
end

-- A host with an `untracked` job keeps its lock, because that job lost its files and may still be running.
function locks.release(host)
  if not host.locked or host.untracked then return end
  redis.call("HDEL", getLockKey(host), host.name)
  records.updateHost(host, { locked = false })
  table.insert(locks.released, host)
end

-- Calls `offer` for one waiter after another, until one acquires the lock that `previousHolder` released.
function locks.handOver(previousHolder, offer)
  local waiters = loadWaiters(previousHolder)
  while waiters[1] and not locks.getHolder(previousHolder) do
    local waiter = records.findHostById(table.remove(waiters, 1))
    if waiter and waiter.state == "waiting" then offer(waiter) end
  end
  local holder = waiters[1] and locks.getHolder(previousHolder)
  for index = 1, holder and math.min(#waiters, MAX_UPDATED_WAITERS) or 0 do
    local waiter = records.findHostById(waiters[index])
    if waiter and waiter.blockedByRun then
      records.updateHost(waiter, { blockedByRun = holder })
    elseif waiter and waiter.run.batchLockWait then
      waiter.run.batchLockWait.holder = holder
      records.markRunChanged(waiter.run)
    end
  end
end

return locks
