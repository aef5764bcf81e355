-- Records that a host does not respond after a launch was sent to it.

local context = require("state/context")
local events = require("state/events")
local hostStatus = require("leases/host-status")
local leases = require("leases/leases")
local records = require("state/records")
local request = ...

local host = leases.findLeasedHost(request)
if not host or not host.launchIdentity then return end
if not host.unresponsiveMillis then events.emitForHost(host, { type = "out_of_contact", error = request.error }) end
local nextTryAt = context.now + request.nextJob.delay
records.updateHost(host, { unresponsiveMillis = request.unresponsiveMillis, error = request.error, nextTryAt = nextTryAt })
leases.expectQueueJob(host, request.nextJob)
return hostStatus.build(host)
