-- Records that a worker is evaluating the step of a host whose previous worker died, so that another death is counted.

local hostStatus = require("leases/host-status")
local leases = require("leases/leases")
local records = require("state/records")
local request = ...

local host = leases.findLeasedHost(request)
if not host then return end
host.evaluator = request.worker
records.markHostChanged(host)
return hostStatus.build(host)
