-- Returns the worker that most likely has an open connection to the host.

local leases = require("leases/leases")
local records = require("state/records")
local request = ...

local host = records.findHost(request.run, request.index)
return host and leases.findConnectedWorker(host) or nil
