-- Counts the results of the latest batch in `run.batchResults`. They decide the size of the next batch, and
-- whether the run pauses before it. A host's `batchResult` is one of:
--   "passed"   it ran something, and has not failed
--   "failed"   it ran something, and failed
--   "aborted"  it failed before it ran anything, or became unreachable afterwards
-- Only the first two count as a test of the change. An aborted canary is replaced.

local context = require("state/context")
local records = require("state/records")

local canaries = {}

function canaries.setResult(host, result)
  local run = host.run
  if not host.batch or host.batch ~= run.batch.ordinal then return end
  if host.batchResult then context.increment(run.batchResults, host.batchResult, -1) end
  if result then context.increment(run.batchResults, result, 1) end
  host.batchResult = result
  records.markRunChanged(run)
end

function canaries.recordExecution(host)
  if not host.batchResult then canaries.setResult(host, "passed") end
end

function canaries.recordFailure(host)
  if host.batchResult ~= "failed" then canaries.setResult(host, host.batchResult == "passed" and "failed" or "aborted") end
end

-- For a host that ends unreachable or cancelled. Under `serial` it still counts, as it does in Ansible.
function canaries.recordInterruption(host)
  if host.batchResult ~= "passed" or not host.run.batchResults.isRollout then return end
  canaries.setResult(host, host.state == "unreachable" and "aborted" or nil)
end

function canaries.countTested(run)
  return (run.batchResults.passed or 0) + (run.batchResults.failed or 0)
end

function canaries.countFailed(run)
  return (run.batchResults.failed or 0) + (run.batchResults.aborted or 0)
end

return canaries
