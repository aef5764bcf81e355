-- Unsuspends an offline host that a probe has reached.

local leases = require("leases/leases")
local suspension = require("scheduling/suspension")
local request = ...

local host = leases.findLeasedHost(request)
if host and host.suspension == "offline" then suspension.unsuspend(host) end
