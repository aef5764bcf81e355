-- References shared files for a run that is being staged, and returns those that must still be written.

local context = require("state/context")
local sharedFiles = require("state/shared-files")
local request = ...

local missing = {}
for _, name in ipairs(request.names) do
  sharedFiles.addReference(name, request.run, context.now + request.millis)
  if not sharedFiles.isComplete(name) then missing[name] = true end
end
return missing
