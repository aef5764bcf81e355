-- Fleet-wide counters, written once at the end of the script.

local context = require("state/context")

-- Seconds, as in `statistics.ts`.
local DELAY_BUCKETS = { 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60 }

local metrics, counters = {}, {}

function metrics.increment(name, amount)
  counters[name] = (counters[name] or 0) + (amount or 1)
end

function metrics.observeResultDelay(millis)
  for _, bucket in ipairs(DELAY_BUCKETS) do
    if millis <= bucket * 1000 then
      metrics.increment("delay:" .. bucket)
      break
    end
  end
  metrics.increment("delay:count")
  metrics.increment("delay:millis", millis)
end

function metrics.save()
  for name, amount in pairs(counters) do redis.call("HINCRBY", context.key("metrics"), name, amount) end
end

return metrics
