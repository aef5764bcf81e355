-- The key prefix, the clock and table helpers. Key names match `schema/keys.ts`.

local context = {}

local prefix, time = ARGV[1], redis.call("TIME")
-- Milliseconds on Redis's clock, which all deadlines use.
context.now = time[1] * 1000 + math.floor(time[2] / 1000)

function context.key(name)
  return prefix .. ":" .. name
end

function context.runKey(id, part)
  return prefix .. ":run:" .. id .. (part and ":" .. part or "")
end

function context.workerKey(id, part)
  return prefix .. ":worker:" .. id .. (part and ":" .. part or "")
end

-- At `maxmemory`, Redis rejects a script only at its first write, and never if that write is a deletion.
-- Transitions that stop a run or free memory call this first, so that they always succeed.
function context.bypassMemoryLimit()
  redis.call("DEL", context.key("nothing"))
end

-- Adds `amount` to `counts[name]`, and removes the entry when it becomes zero.
function context.increment(counts, name, amount)
  local sum = (counts[name] or 0) + amount
  counts[name] = sum ~= 0 and sum or nil
end

function context.toSet(list)
  local set = {}
  for _, member in ipairs(list) do set[member] = true end
  return set
end

return context
