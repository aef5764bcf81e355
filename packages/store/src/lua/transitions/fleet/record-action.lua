-- Appends an action that concerns no run to the audit log.

local history = require("state/history")
local request = ...

history.appendAudit(request)
