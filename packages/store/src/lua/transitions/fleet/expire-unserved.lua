-- Applies `--start-within` to the hosts of zones that have no worker.

local expiry = require("scheduling/expiry")
local leases = require("leases/leases")
local request = ...

for _, queueJob in ipairs(request.queueJobs) do
  local host = leases.findQueuedHost(queueJob)
  if host then expiry.expireIfLate(host, queueJob.zone) end
end
