-- Replaces lost queue jobs, unless their hosts have advanced since the reconciler found them.

local leases = require("leases/leases")
local request = ...

for _, queueJob in ipairs(request.queueJobs) do
  local host = leases.findQueuedHost(queueJob)
  if host then leases.issueQueueJob(host) end
end
