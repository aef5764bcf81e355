-- Records a launch before it is sent. From then on, only the host can prove that the job never started.

local context = require("state/context")
local expiry = require("scheduling/expiry")
local hostStatus = require("leases/host-status")
local leases = require("leases/leases")
local lifecycle = require("hosts/lifecycle")
local pauses = require("scheduling/pauses")
local records = require("state/records")
local suspension = require("scheduling/suspension")
local windows = require("scheduling/windows")
local request = ...

local host = leases.findLeasedHost(request)
if not host then return end
pauses.enforceMaxFail(host.run)
if suspension.enforceTiming(host) or lifecycle.holdIfStopped(host) or expiry.expireIfLate(host) then return end
if expiry.isExpired(host) or windows.getResendBlocker(host) then return hostStatus.build(host) end

if request.replace then host.launchIdentity, host.sendCount = nil, nil end
host.job = request.job
host.launchIdentity = host.launchIdentity or request.launchIdentity
host.sentAt = host.sentAt or context.now
host.sendCount = (host.sendCount or 0) + 1
records.markHostChanged(host)
return hostStatus.build(host)
