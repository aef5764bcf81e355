-- Gives a worker the lease on the host of a queue job, unless the job is out of date or the host must not proceed.

local context = require("state/context")
local expiry = require("scheduling/expiry")
local hostStatus = require("leases/host-status")
local leases = require("leases/leases")
local lifecycle = require("hosts/lifecycle")
local records = require("state/records")
local suspension = require("scheduling/suspension")
local request = ...

local host = leases.findQueuedHost(request)
if not host or (host.owner and host.owner ~= request.worker) or suspension.enforceTiming(host) then return end
-- The only queue job of a suspended host is a probe, which launches nothing.
if not host.suspension and (lifecycle.holdIfStopped(host) or expiry.expireIfLate(host)) then return end

leases.setOwner(host, request.worker)
leases.setDueTime(host, 0)
if host.state == "queued" then records.updateHost(host, { state = "launching" }) end
local playStates = context.runKey(request.run, "play-states")
return {
  hostStatus = hostStatus.build(host),
  target = redis.call("HGET", context.runKey(request.run, "targets"), host.index),
  playState = redis.call("HGET", playStates, host.index) or nil,
  probe = host.suspension and redis.call("HGET", playStates, host.index .. ".probe"),
}
