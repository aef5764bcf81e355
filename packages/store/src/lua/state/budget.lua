-- Limits the hosts that one script handles, so that no script blocks Redis for long.

local context = require("state/context")

local budget = {
  remaining = 100,
  -- Runs that had work left when the budget ran out. The caller continues them, or else the reconciler does.
  unfinishedRuns = {},
}

-- Has the reconciler advance the run at `time`, unless an earlier time is already set.
function budget.scheduleAdvance(run, time)
  redis.call("ZADD", context.key("wake"), "LT", time, run.id)
end

-- Returns whether the script may handle one more host.
function budget.spend(run)
  budget.remaining = budget.remaining - 1
  if budget.remaining >= 0 then return true end
  budget.unfinishedRuns[run.id] = true
  budget.scheduleAdvance(run, context.now)
  return false
end

return budget
