-- Returns a queue job whose run the worker cannot decrypt, and stops preferring that worker for the host.

local leases = require("leases/leases")
local request = ...

local host = leases.findQueuedHost(request)
if not host or (host.owner and host.owner ~= request.worker) then return end
leases.setOwner(host, nil)
leases.deleteRoute(host)
leases.issueQueueJob(host)
