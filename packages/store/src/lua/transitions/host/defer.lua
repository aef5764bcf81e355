-- Postpones a launch, after a failed connection or for a delay that the program requested.

local context = require("state/context")
local hostStatus = require("leases/host-status")
local leases = require("leases/leases")
local request = ...

local host = leases.findLeasedHost(request)
if not host then return end
host.connectFailures = request.connectFailures
if request.error then host.error, host.nextTryAt = request.error, context.now + request.nextJob.delay end
leases.expectQueueJob(host, request.nextJob)
return hostStatus.build(host)
